/* routes.h: http triggers, as people read them. */
#pragma once

#include "cli/session.h"

/* Such as "GET,POST example.com/orders/{id}"; a prefix ends in a star. The caller frees it. */
char *route_describe(const json_t *trigger);

/* Where a client on this machine reaches it. The caller frees it. */
char *route_url(struct session *session, const json_t *trigger);
