/* host.h: readies the server's own process tree for making sandboxes. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Moves the process, which must have one thread, into a mount namespace of its own, and into a user
 * namespace too unless it is a root that can hand out user ids, which *ret_own_uids tells. Then
 * puts a private memory file system over folder. With has_own_mounts, chroot_make_real has made
 * the mount namespace: to leave it would unmount the files that the programs run from.
 *
 * This happens once, in the supervisor: an executor that was restarted in other namespaces could
 * not reach into the sandboxes of the one before. */
int host_enter(const char *folder, bool has_own_mounts, bool *ret_own_uids, struct error *err);

/* The same, but its error is the bare cause, with no remedy. */
int host_try_to_enter(const char *folder, bool has_own_mounts, bool *ret_own_uids,
                      struct error *err);

/* In a user namespace just made, gives the process's former ids these numbers. proc is a writable
 * /proc. */
int host_map_ids(int proc, uid_t outer_uid, gid_t outer_gid, uid_t inner, struct error *err);

/* Sandboxes under root get host ids from this range, which no convention assigns to anything. */
enum { HOST_FIRST_UID = 0x70000000, HOST_UID_COUNT = 0x0ff00000 };
