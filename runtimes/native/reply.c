#include "native/reply.h"

#include <inttypes.h>

#include "native/output.h"

enum { KEPT_CAPACITY = 64 * KIB, LARGEST_HEADERS = HTTP_MAX_HEAD_SIZE - KIB };
enum { MOST_HEADERS = HTTP_MAX_HEADERS - 1 }; /* one more names the request */

static void empty(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_release(buffer);
    buffer->length = 0;
}

void reply_reset(struct reply *reply)
{
    empty(&reply->body);
    empty(&reply->headers);
    empty(&reply->outgoing);
    reply->default_type = NULL;
    reply->status = 0;
    reply->header_count = 0;
    reply->has_type = reply->is_streaming = reply->is_cut = false;
}

void reply_release(struct reply *reply)
{
    buffer_release(&reply->body);
    buffer_release(&reply->headers);
    buffer_release(&reply->outgoing);
}

int reply_set_status(struct reply *reply, int64_t status, struct error *err)
{
    if (status < 200 || status > 599)
        return error_say(err, -EINVAL, "a status is a number from 200 to 599, not %" PRId64,
                         status);
    if (reply->is_streaming)
        return error_say(err, -EALREADY, "the status was set after the reply had begun");
    reply->status = (int)status;
    return 0;
}

static bool has_control_character(struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if ((byte < ' ' && byte != '\t') || byte == 0x7f)
            return true;
    }
    return false;
}

static bool is_for_the_platform(struct slice name)
{
    struct slice start = {name.data, MIN(name.length, strlen("kaon-"))};
    return slice_equal_nocase(start, SLICE("kaon-")) ||
           slice_equal_nocase(name, SLICE("connection")) ||
           slice_equal_nocase(name, SLICE("content-length")) ||
           slice_equal_nocase(name, SLICE("transfer-encoding"));
}

int reply_add_header(struct reply *reply, struct slice name, struct slice value, struct error *err)
{
    if (!http_is_token(name))
        return error_say(err, -EINVAL, "\"%.*s\" is not a header name", SLICE_ARGS(name));
    if (has_control_character(value))
        return error_say(err, -EINVAL, "the value of the header %.*s has a control character",
                         SLICE_ARGS(name));
    if (reply->is_streaming)
        return error_say(err, -EALREADY, "the header %.*s was set after the reply had begun",
                         SLICE_ARGS(name));
    if (reply->headers.length + name.length + value.length > LARGEST_HEADERS)
        return error_say(err, -E2BIG, "the reply's headers are larger than the limit of %d KiB",
                         (int)(LARGEST_HEADERS / KIB));

    if (is_for_the_platform(name))
        return 0;
    if (reply->header_count == MOST_HEADERS)
        return error_say(err, -E2BIG, "the reply has more than %d headers", MOST_HEADERS);

    reply->has_type |= slice_equal_nocase(name, SLICE("content-type"));
    reply->header_count++;
    http_append_header(&reply->headers, name, value);
    return 0;
}

static bool forbids_body(const struct reply *reply)
{
    return reply->status == 204 || reply->status == 304;
}

static bool wants_head_only(const struct reply *reply)
{
    return slice_equal(wire_head(reply->wire)->method, SLICE("HEAD"));
}

/* Lacks the framing and the empty line. */
static void append_head(struct reply *reply)
{
    struct buffer *out = &reply->outgoing;
    wire_begin_reply(reply->wire, reply->status ?: 200, out);
    buffer_append(out, buffer_slice(&reply->headers));
    if (reply->default_type && !reply->has_type && !forbids_body(reply))
        http_append_header(out, SLICE("content-type"), slice_of(reply->default_type));
}

static bool send_outgoing(struct reply *reply, struct slice then)
{
    if (!reply->is_cut)
        reply->is_cut = wire_send(reply->wire, buffer_slice(&reply->outgoing), then) < 0;
    reply->outgoing.length = reply->body.length = 0;
    return !reply->is_cut;
}

bool reply_flush(struct reply *reply)
{
    if (forbids_body(reply)) {
        reply->body.length = 0;
        return false;
    }
    if (!reply->is_streaming) {
        append_head(reply);
        buffer_append(&reply->outgoing, SLICE("transfer-encoding: chunked\r\n\r\n"));
        reply->is_streaming = true;
    }
    if (!wants_head_only(reply))
        wire_append_chunk(&reply->outgoing, buffer_slice(&reply->body));
    reply->is_cut |= wire_peer_has_left(reply->wire);
    return send_outgoing(reply, SLICE("")) && !wants_head_only(reply);
}

bool reply_finish(struct reply *reply)
{
    bool sends_body = !wants_head_only(reply);
    if (reply->is_streaming) {
        if (sends_body)
            wire_append_chunk(&reply->outgoing, buffer_slice(&reply->body));
        return send_outgoing(reply, sends_body ? WIRE_LAST_CHUNK : SLICE(""));
    }

    if (!reply->status && !reply->default_type)
        reply->status = 204;
    append_head(reply);
    if (forbids_body(reply))
        sends_body = false;
    else
        http_append_number_header(&reply->outgoing, SLICE("content-length"),
                                  (int64_t)reply->body.length);
    buffer_append(&reply->outgoing, SLICE("\r\n"));
    return send_outgoing(reply, sends_body ? buffer_slice(&reply->body) : SLICE(""));
}

bool reply_fail_with_trace(struct reply *reply, const char *message, struct slice trace)
{
    struct slice id = wire_header(reply->wire, "kaon-request-id");
    AUTO_FREE char *request_id = id.data ? xstrndup(id.data, id.length) : NULL;
    output_say(request_id, "%s", message);
    if (reply->is_streaming)
        return false;

    reply_reset(reply);
    reply->status = 500;
    reply->default_type = REPLY_TEXT;
    http_append_header(&reply->headers, SLICE("kaon-failure"), SLICE("handler"));
    buffer_append(&reply->body, trace);
    if (trace.length && trace.data[trace.length - 1] != '\n')
        buffer_append_byte(&reply->body, '\n');
    buffer_printf(&reply->body, "%s\n", message);
    return reply_finish(reply);
}

bool reply_fail(struct reply *reply, const char *message)
{
    return reply_fail_with_trace(reply, message, SLICE(""));
}
