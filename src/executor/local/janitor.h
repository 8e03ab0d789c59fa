/* janitor.h: clears away what containers leave, off the loop. Loop thread only. */
#pragma once

#include <uv.h>

#include "sandbox/cgroup.h"

struct janitor;

/* Borrows cgroups. */
struct janitor *janitor_new(uv_loop_t *loop, const struct cgroup_tree *cgroups);

/* Kills what is left in an instance's cgroup, and removes that, its socket and its scratch folder.
 */
void janitor_remove_instance(struct janitor *janitor, const char *id);

/* Removes a file or a folder. */
void janitor_remove_path(struct janitor *janitor, const char *path);

/* Removes what an earlier executor left of each instance for which is_alive says no. */
void janitor_sweep(struct janitor *janitor, bool (*is_alive)(const char *id, void *arg), void *arg);

/* The caller frees these. */
char *janitor_socket_path(const char *id);
char *janitor_scratch_path(const char *id);
