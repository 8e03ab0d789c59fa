/* pairing.h: whether a reply belongs to the request that is waiting for one.
 *
 * HTTP/1.1 pairs them only by their order, so a second reply that comes late would pass for the
 * next request's. A server rules that out by naming the request's id in each reply. */
#pragma once

#include "http/head.h"

#define HTTP_HEADER_REPLY_TO "kaon-reply-to"

enum { HTTP_ID_LENGTH = 32 };

/* Of one connection. Starts as all zeros. */
struct http_pairing {
    bool names_requests; /* it has, once, and so must always */
};

struct http_asked {
    struct slice id;
    bool for_websocket;
};

/* -EINVAL if a final reply is not to that request. */
int http_pairing_check(struct http_pairing *pairing, struct http_asked asked,
                       const struct http_head *reply, struct error *err);
