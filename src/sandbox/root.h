/* root.h: the file system that a sandbox sees.
 *
 * It comes about in three steps. A launcher builds the read-only part once and moves into it. Each
 * sandbox starts as a copy of that and adds what is private. The executor grafts in the code last.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"

#define ROOT_CODE "/function"
#define ROOT_RUNTIME "/kaon/runtime"
#define ROOT_CACHE "/kaon/cache"

struct root_plan {
    const char *staging;     /* any folder that holds nothing we need; it is mounted over */
    const char *interpreter; /* its real path */
    const char *runtime;     /* the folder to show at ROOT_RUNTIME, or NULL */
    const json_t *hidden;    /* folders to cover if they lie within what is shown */
};

/* Gives the process, which must have one thread, a new mount namespace with this root. */
int root_build(const struct root_plan *plan, struct error *err);

/* In a new sandbox: mounts its own /proc, /tmp, /dev/shm, /secrets and /configs. *ret_private is a
 * writable view of a folder that holds the last two, which are otherwise read-only. */
int root_personalize(int64_t tmp_size, uid_t owner, int *ret_private, struct error *err);

struct root_graft {
    const char *source; /* here */
    const char *target; /* there */
};

/* Mounts files or folders of ours, read-only, in the running sandbox whose first process is pidfd.
 * The calling thread visits the sandbox's mount namespace, and is back when this returns. */
int root_graft(int pidfd, const struct root_graft *grafts, size_t count, struct error *err);
