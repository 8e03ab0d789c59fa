#include "native/invoke.h"

#include "base/net.h"
#include "http/percent.h"
#include "native/wire.h"

enum { LARGEST_RESULT = GIB };

static void append_if_set(struct buffer *out, const char *name, const char *value)
{
    if (value && *value)
        http_append_header(out, slice_of(name), slice_of(value));
}

static void append_head(struct buffer *out, const struct invocation *invocation)
{
    struct slice revision = slice_of(invocation->name);
    buffer_printf(out, "POST /v1/namespaces/%s/functions/", invocation->namespace);
    percent_encode(slice_split(&revision, '@'), out);
    if (revision.length)
        buffer_append_byte(out, '@');
    percent_encode(revision, out);
    buffer_printf(out, "/invoke HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer %s\r\n",
                  invocation->token);

    if (invocation->deadline)
        http_append_number_header(out, SLICE("kaon-deadline"), invocation->deadline);
    append_if_set(out, "kaon-depth", invocation->depth);
    append_if_set(out, "traceparent", invocation->traceparent);
    append_if_set(out, "tracestate", invocation->tracestate);
    append_if_set(out, "content-type", invocation->content_type);
    http_append_number_header(out, SLICE("content-length"), (int64_t)invocation->body.length);
    buffer_append(out, SLICE("\r\n"));
}

static char *copy_header(const struct wire *wire, const char *name)
{
    struct slice value = wire_header(wire, name);
    return value.data ? xstrndup(value.data, value.length) : NULL;
}

static int read_result(struct wire *wire, struct invocation_result *result, struct error *err)
{
    int r = wire_read_response(wire, err);
    if (r < 0)
        return r;
    r = wire_read_body(wire, LARGEST_RESULT, &result->body);
    if (r == -ENODATA)
        return error_say(err, r, "the reply broke off");
    if (r < 0)
        return error_set(err, r, "read the reply");

    result->status = wire_head(wire)->status;
    result->content_type = copy_header(wire, "content-type");
    result->error = copy_header(wire, "kaon-error");
    return 0;
}

int invoke(const struct invocation *invocation, struct invocation_result *result, struct error *err)
{
    if (!invocation->socket || !invocation->token || !invocation->namespace)
        return error_say(err, -ENOSYS, "this instance was given no way to call other functions");
    AUTO_FREE char *address = xasprintf(NET_UNIX_PREFIX "%s", invocation->socket);
    int fd;
    int r = net_connect(address, &fd, err);
    if (r < 0)
        return r;
    AUTO_WIRE struct wire *wire = wire_new(fd);
    wire->deadline = invocation->deadline;

    /* A refusal can come before the whole body has gone, so the reply has the last word. */
    AUTO_BUFFER struct buffer head = {0};
    append_head(&head, invocation);
    wire_send(wire, buffer_slice(&head), invocation->body);
    return read_result(wire, result, err);
}

int invocation_result_check(const struct invocation_result *result, struct error *err)
{
    if (result->status < 400)
        return 0;
    struct slice body = buffer_slice(&result->body);
    if (result->error)
        return error_say(err, -EREMOTE, "status %d (%s): %.*s", result->status, result->error,
                         SLICE_ARGS(body));
    return error_say(err, -EREMOTE, "status %d: %.*s", result->status, SLICE_ARGS(body));
}

void invocation_result_release(struct invocation_result *result)
{
    free(result->content_type);
    free(result->error);
    buffer_release(&result->body);
}
