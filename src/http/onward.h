/* onward.h: what all who stand between a client and an upstream do alike. Loop thread only. */
#pragma once

#include "http/server.h"
#include "http/upstream.h"
#include "http/websocket.h"

/* Whether the request opens a WebSocket, if its upstream agrees. */
static inline bool http_asks_for_websocket(const struct http_request *request)
{
    return request->upgrade.length && websocket_is_named(request->upgrade) &&
           request->body_length == 0 && slice_equal(request->method, SLICE("GET"));
}

/* Whether a reply may go on for as long as both ends like: a WebSocket, or server-sent events. */
bool http_reply_is_lasting(const struct http_head *reply);

/* Ends a response's head, and frames what follows as the reply does: a body, or a tunnel. */
void http_response_follow(struct http_request *request, const struct http_head *reply);

/* Writes a head of status 200 that only describes the reply's, for the reply's body to follow. A
 * browser would obey a redirect or a cookie, and hide both from the script that asked. */
void http_response_wrap(struct http_request *request, const struct http_head *reply);
