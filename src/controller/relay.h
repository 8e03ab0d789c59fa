/* relay.h: the endpoints that another role answers. */
#pragma once

#include "controller/call.h"

void relay_invoke(const struct call *call);
void relay_activity(const struct call *call);
void relay_node(const struct call *call);

/* Passes a call, with the body that it holds, to the leading controller. While there is none, or
 * that one cannot be reached, the call waits. */
void relay_to_leader(const struct call *call);

/* On one machine, to whichever controller takes the next connection. body is as in forward.h. */
void relay_to_successor(struct controller *controller, struct http_request *request,
                        const struct slice *body);

/* Breaks off the streams that come from any other leader than the one at address, which may be
 * NULL. Their clients ask again. */
void relay_cut_streams(struct controller *controller, const char *address);
