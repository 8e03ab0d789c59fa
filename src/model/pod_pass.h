/* pod_pass.h: how a pod knows our roles, though it holds no secret until it is taken.
 *
 * The role token is the seed of a signing key, and pods get only the public half. What a role shows
 * one pod names that pod, and so is of no use with any other. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* The public key, in hex. The caller frees this and the two below. */
char *pod_role_key(const char *role_token);

/* The bearer token for a pod's control port: FENCE.SIGNATURE. */
char *pod_control_token(const char *role_token, const char *pod_uid, int64_t fence);

/* What routers show for calls to a pod. A later executor arrives at the same. */
char *pod_call_pass(const char *role_token, const char *pod_uid);

/* The fencing number in a genuine token for this pod, or -EACCES. */
int64_t pod_check_control_token(const char *role_key, const char *pod_uid, struct slice token);
