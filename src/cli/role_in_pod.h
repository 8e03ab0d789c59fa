/* role_in_pod.h: starts a role from its flags, where there is no supervisor to brief it. */
#pragma once

#include "cli/command.h"
#include "model/role.h"

extern const struct flag role_in_pod_flags[];

/* Fills *role, which must last as long as the process, listens on its ports and serves its probes.
 * Blocks, for a while if the cluster's DNS does not know the Services yet. */
int role_enter_pod(const char *kind, const struct arguments *arguments, struct role *role,
                   struct error *err);
