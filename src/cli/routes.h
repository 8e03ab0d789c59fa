/* routes.h: http triggers, as people read them. */
#pragma once

#include "cli/session.h"

/* Such as "GET,POST example.com/orders/{id}"; a prefix ends in a star. The caller frees it. */
char *route_describe(const json_t *trigger);

/* Where a client on this machine reaches it. The caller frees it. */
char *route_url(struct session *session, const json_t *trigger);

/* The name of the function that a trigger's target, NAME or NAME@REVISION, calls. */
struct slice target_function(const json_t *target);

/* The array of triggers that call each function, as an object by name. The caller owns it. */
json_t *triggers_by_function(const json_t *triggers);
