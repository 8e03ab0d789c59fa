/* cgroup.h: one named group in a server's tree, on cgroup v1 or v2. Safe on any thread. With no
 * tree, everything here succeeds and does nothing. */
#pragma once

#include "sandbox/cgroup_tree.h"

struct cgroup_limits {
    int64_t memory, millicores, processes;
};

/* How a new process gets into a group. Moving another process stalls for a grace period of the
 * kernel, some 13 ms after a quiet spell, so each process enters by itself. */
enum cgroup_entry {
    CGROUP_BY_CLONE, /* on v2 the folder, for CLONE_INTO_CGROUP; on v1 as below */
    CGROUP_BY_WRITE, /* files to which the process writes "0" */
};

int cgroup_create(const struct cgroup_tree *tree, const char *name, struct error *err);

/* Writes the limits that differ from *current, which is all zeros for a new group, and updates it.
 */
int cgroup_limit(const struct cgroup_tree *tree, const char *name, struct cgroup_limits *current,
                 const struct cgroup_limits *wanted, struct error *err);

/* Opens up to CGROUP_CONTROLLER_COUNT descriptors into fds, and returns how many. */
int cgroup_open_entry(const struct cgroup_tree *tree, const char *name, enum cgroup_entry entry,
                      int *fds, struct error *err);

/* Bytes that the kernel could not take back without killing; -1 if unknown. */
int64_t cgroup_memory_in_use(const struct cgroup_tree *tree, const char *name);

/* The part of that in memory files and shared memory, which outlives the group's processes. */
int64_t cgroup_shared_memory(const struct cgroup_tree *tree, const char *name);

/* Whether the kernel has killed one of its processes for want of memory. */
bool cgroup_ran_out_of_memory(const struct cgroup_tree *tree, const char *name);

/* Whether it has kept clear of its own limit, so that such a want was the machine's. */
bool cgroup_kept_below_limit(const struct cgroup_tree *tree, const char *name);

/* These append the id of each, one on a line. False if unknown. */
bool cgroup_list_processes(const struct cgroup_tree *tree, const char *name, struct buffer *out);
bool cgroup_list_threads(const struct cgroup_tree *tree, const char *name, struct buffer *out);

/* Kills what is in the group and tries to remove it. False while its processes are still dying. */
bool cgroup_remove(const struct cgroup_tree *tree, const char *name);
