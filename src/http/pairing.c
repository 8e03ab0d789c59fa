#include "http/pairing.h"

/* A server cannot name a request that it could not read, and leaves a handshake to a library. */
static bool may_go_unnamed(struct http_asked asked, const struct http_head *reply)
{
    return reply->status == 400 || reply->status == 431 || asked.for_websocket;
}

int http_pairing_check(struct http_pairing *pairing, struct http_asked asked,
                       const struct http_head *reply, struct error *err)
{
    struct slice named =
        http_header_find(reply->headers, reply->header_count, SLICE(HTTP_HEADER_REPLY_TO));
    if (named.data && !slice_equal(named, asked.id))
        return error_say(err, -EINVAL, "it answers another request");
    if (!named.data && pairing->names_requests && !may_go_unnamed(asked, reply))
        return error_say(err, -EINVAL, "it lacks the " HTTP_HEADER_REPLY_TO " of earlier replies");
    pairing->names_requests |= named.data != NULL;
    return 0;
}
