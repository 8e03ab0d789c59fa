/* root.h: the file system that a sandbox sees.
 *
 * It comes about in three steps. A launcher builds the read-only part once and moves into it. Each
 * sandbox starts as a copy of that and adds what is private. The executor grafts in the code last.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"

#define ROOT_CODE "/function"
#define ROOT_KAON "/kaon"
#define ROOT_RUNTIME ROOT_KAON "/runtime"
#define ROOT_LIBRARIES ROOT_KAON "/libraries"
#define ROOT_CACHE ROOT_KAON "/cache"
#define ROOT_CALL_SOCKET ROOT_KAON "/call.sock"
#define ROOT_BUILD ROOT_KAON "/build"

struct root_plan {
    const char *staging;     /* any folder that holds nothing we need; it is mounted over */
    const char *interpreter; /* its real path, or NULL */
    const char *runtime;     /* the folder to show at ROOT_RUNTIME, or NULL */
    const char *call_socket; /* or NULL */
    json_t *scripts;         /* the runtime's files if it has no folder: name to text */
    json_t *programs;        /* more programs to show with their prefixes: name to real path */
    const json_t *paths;     /* more to show; the last segment may be a pattern */
    const json_t *hidden;    /* folders to cover if they lie within what is shown */
    json_t *links;           /* path to target, or NULL */
};

/* Writes the plan's scripts to FOLDER/runtime, and links its programs from FOLDER/tools. root_build
 * does so for ROOT_KAON. */
int root_place_files(const struct root_plan *plan, const char *folder, struct error *err);

/* Gives the process, which must have one thread, a new mount namespace with this root. */
int root_build(const struct root_plan *plan, struct error *err);

/* In a new sandbox: mounts its own /proc, /tmp, /dev/shm, /secrets and /configs. *ret_private is a
 * writable view of a folder that holds the last two, which are otherwise read-only. */
int root_personalize(int64_t tmp_size, uid_t owner, int *ret_private, struct error *err);

struct root_graft {
    const char *source; /* here */
    const char *target; /* there */
    bool writable;
};

/* Mounts files or folders of ours, in order, in the running sandbox whose first process is pidfd.
 * The calling thread visits the sandbox's mount namespace, and is back when this returns. */
int root_graft(int pidfd, const struct root_graft *grafts, size_t count, struct error *err);
