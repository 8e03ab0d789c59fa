/* briefing.h: the secrets that each role is given, all made from the two that the server has.
 *
 *   role.NAME.CALLS.API      a role's token for the API
 *   └─ its pass ──┘          what it shows a router, if its job is to call functions
 *
 * CALLS is keyed with the role token, so routers can check it. API depends on the admin token too,
 * which only the controller has, so no role can make another's token, nor a router learn one. */
#pragma once

#include "model/identity.h"
#include "model/role.h"

/* For a briefing with roleToken and adminToken, a copy with only what the role, such as "router-0",
 * is to have: apiToken, and perhaps roleToken, adminToken and adminDigest. The caller owns it. */
json_t *briefing_for_role(const json_t *briefing, const char *name);

/* Points the role's tokens into such a copy. */
void briefing_lend(const json_t *briefing, struct role *role);

/* For the controller. False unless it is a role's token. */
bool briefing_identify(const struct role *controller, struct slice token, struct identity *ret);

/* The pass in a role's token, or all of any other token. The caller frees it. */
char *briefing_pass_in(const char *token);

/* For a router: whether it is, or starts with, the pass of a role that calls functions. */
bool briefing_is_pass(const char *role_token, struct slice token);
