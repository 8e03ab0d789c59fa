/* variables.h: the environment of one run: the function's own, and the event as CGI would give it.
 */
#pragma once

#include "native/event.h"

/* The result is the arena's. No part of a request replaces a variable that the function has. */
char **variables_for(struct arena *arena, const struct kaon_event *event,
                     const struct kaon_context *context);
