/* http1.h: what http1.c and http1_response.c share. */
#pragma once

#include "http/body.h"
#include "http/exchange.h"

/* Each state names the deadline that runs in it. */
enum http1_state {
    HTTP1_IDLE,       /* keep_alive_ms */
    HTTP1_HEAD,       /* header_timeout_ms for the whole head */
    HTTP1_SERVING,    /* a handler has the request; the body's pace while it wants more */
    HTTP1_DISCARDING, /* answered before a short body came; client_timeout_ms for all of it */
    HTTP1_SENDING,    /* answered, but too congested to take the next request */
    HTTP1_OVER,       /* the connection lingers or has closed */
};

struct http1 {
    struct connection *connection;
    enum http1_state state;
    struct http_head_reader reader;
    struct exchange exchange;

    /* Of the present exchange. */
    struct http_body_reader body;
    enum http_framing framing; /* of the response */
    bool keep_alive, is_tunnel;
    bool probed; /* the response's first byte went ahead of it */
};

static inline struct http1 *http1_of(const struct exchange *exchange)
{
    return CONTAINER_OF(exchange, struct http1, exchange);
}

extern const struct exchange_driver http1_driver;

/* Goes on to the next request, if there can be one. */
void http1_end_exchange(struct http1 *http1);
