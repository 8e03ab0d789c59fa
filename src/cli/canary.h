/* canary.h: what commands say and do about a function's canary. */
#pragma once

#include "cli/session.h"

extern const struct command canary_wait_command, canary_promote_command, canary_abort_command,
    canary_retry_command;

/* Tells someone who has just written the function what its canary means for that. */
void canary_advise(const json_t *function);

/* The lines of `kaon status NAME`. activity may be NULL. */
void canary_print(const json_t *function, const json_t *activity);

/* If *function's canary was rolled back, has a copy of that revision made and replaces *function.
 */
int canary_retry(struct session *session, json_t **function, struct error *err);
