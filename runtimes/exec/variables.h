/* variables.h: the environment of one run: the function's own, and the event as CGI would give it.
 */
#pragma once

#include "native/event.h"

/* Adds to a JSON object. */
void variables_describe_call(json_t *variables, struct arena *arena, const struct kaon_event *event,
                             const struct kaon_context *context);

/* The result is the arena's. No part of a request replaces a variable that the function has. */
char **variables_join_ours(struct arena *arena, json_t *variables);
