/* role_keys.h: the tokens of a role in a pod, as files. */
#pragma once

#include "base/json.h"

/* Gives what briefing_for_role would, which the caller owns. The folder holds either the server's
 * two tokens or the role's own. */
int role_keys_read(const char *folder, const char *name, json_t **ret, struct error *err);
