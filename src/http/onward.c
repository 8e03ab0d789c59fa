#include "http/onward.h"

#include "http/percent.h"

bool http_reply_is_lasting(const struct http_head *reply)
{
    if (reply->status == 101)
        return true;
    if (reply->status != 200 || reply->content_length != HTTP_LENGTH_UNKNOWN)
        return false;
    struct slice type =
        http_header_find(reply->headers, reply->header_count, SLICE("content-type"));
    return slice_equal_nocase(slice_trim(slice_split(&type, ';')), SLICE("text/event-stream"));
}

void http_response_follow(struct http_request *request, const struct http_head *reply)
{
    if (reply->status != 101) {
        http_response_body(request, reply->content_length);
        return;
    }
    http_response_header(request, SLICE("Upgrade"), SLICE("websocket"));
    http_response_tunnel(request);
}

static void describe_header(struct http_request *request, const struct http_header *header)
{
    AUTO_BUFFER struct buffer pair = {0};
    percent_encode(header->name, &pair);
    buffer_append_byte(&pair, '=');
    percent_encode(header->value, &pair);
    http_response_header(request, SLICE("Kaon-Reply-Header"), buffer_slice(&pair));
}

void http_response_wrap(struct http_request *request, const struct http_head *reply)
{
    AUTO_FREE char *status = xasprintf("%d", reply->status);
    http_response_begin(request, 200);
    http_response_header(request, SLICE("Content-Type"), SLICE("application/octet-stream"));
    http_response_header(request, SLICE("Cache-Control"), SLICE("no-store"));
    http_response_header(request, SLICE("Kaon-Reply-Status"), slice_of(status));
    for (size_t i = 0; i < reply->header_count; i++) {
        const struct http_header *header = &reply->headers[i];
        if (header->hop_by_hop)
            continue;
        describe_header(request, header);
        if (slice_equal_nocase(header->name, SLICE("content-encoding")))
            http_response_header(request, header->name, header->value);
    }
    /* The length in a 304 is that of a body which does not follow. */
    http_response_body(request, HTTP_LENGTH_UNKNOWN);
}
