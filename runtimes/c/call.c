#include "c/call.h"

#include <stdio.h>

#include "native/event.h"
#include "native/invoke.h"
#include "native/output.h"
#include "native/reply.h"

struct call {
    struct kaon_context context;
    struct kaon_event event;
    const struct function *function;
    struct reply *reply;
    struct arena arena;
    char *failure; /* the first, or NULL */
};

static _Thread_local const char *current_request_id;

static struct call *call_of(struct kaon_context *context)
{
    return CONTAINER_OF(context, struct call, context);
}

static const char *keep_text(struct call *call, const char *text)
{
    return text ? arena_copy(&call->arena, slice_of(text)) : NULL;
}

const char *kaon_get(struct kaon_fields fields, const char *name, const char *fallback)
{
    return event_find(fields, name) ?: fallback;
}

void kaon_set_status(struct kaon_context *context, int status)
{
    struct error err;
    if (reply_set_status(call_of(context)->reply, status, &err) < 0)
        kaon_fail(context, "%s", err.message);
}

void kaon_add_header(struct kaon_context *context, const char *name, const char *value)
{
    struct error err;
    struct reply *reply = call_of(context)->reply;
    if (value && reply_add_header(reply, slice_of(name), slice_of(value), &err) < 0)
        kaon_fail(context, "%s", err.message);
}

void kaon_write(struct kaon_context *context, const void *data, size_t size)
{
    struct reply *reply = call_of(context)->reply;
    reply->default_type = reply->default_type ?: REPLY_BYTES;
    buffer_append(&reply->body, (struct slice){data, size});
}

void kaon_printf(struct kaon_context *context, const char *format, ...)
{
    struct reply *reply = call_of(context)->reply;
    reply->default_type = reply->default_type ?: REPLY_TEXT;

    /* It is printed in place, and again only if it did not fit. */
    for (size_t wanted = 0;;) {
        char *space = buffer_reserve(&reply->body, wanted);
        size_t room = reply->body.capacity - reply->body.length;
        va_list args;
        va_start(args, format);
        int length = vsnprintf(space, room, format, args);
        va_end(args);
        if (length < 0) {
            kaon_fail(context, "kaon_printf cannot print \"%s\": %s", format, strerror(errno));
            return;
        }
        wanted = (size_t)length;
        if (wanted < room) {
            reply->body.length += wanted;
            return;
        }
    }
}

const char *kaon_json_string(struct kaon_context *context, const char *text)
{
    if (!text)
        return "null";
    AUTO_JSON json_t *string = json_text(slice_of(text));
    struct buffer quoted = {0};
    json_append(&quoted, string);
    return arena_adopt(&call_of(context)->arena, &quoted);
}

bool kaon_flush(struct kaon_context *context)
{
    struct call *call = call_of(context);
    return !call->failure && reply_flush(call->reply);
}

void kaon_fail(struct kaon_context *context, const char *format, ...)
{
    struct call *call = call_of(context);
    if (call->failure)
        return;
    va_list args;
    va_start(args, format);
    call->failure = xvasprintf(format, args);
    va_end(args);
}

void kaon_log(const struct kaon_context *context, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    output_say(context->request_id, "%s", text);
}

struct kaon_result kaon_call(struct kaon_context *context, const char *name,
                             const char *content_type, const void *data, size_t size)
{
    struct call *call = call_of(context);
    struct invocation invocation = {
        .socket = call->function->call_socket,
        .token = call->function->call_token,
        .namespace = context->function_namespace,
        .name = name,
        .content_type = content_type,
        .body = {data, size},
        .deadline = context->deadline,
        .depth = event_find(call->event.headers, "kaon-depth"),
        .traceparent = event_find(call->event.headers, "traceparent"),
        .tracestate = event_find(call->event.headers, "tracestate"),
    };
    CLEANUP(invocation_result_release) struct invocation_result got = {0};
    struct error err;
    int r = invoke(&invocation, &got, &err);
    if (r == 0)
        r = invocation_result_check(&got, &err);
    if (r < 0)
        error_wrap(&err, r, "call %s", name);

    struct kaon_result result = {
        .error = r < 0 ? keep_text(call, err.message) : NULL,
        .status = got.status,
        .content_type = keep_text(call, got.content_type),
        .kaon_error = keep_text(call, got.error),
        .body_size = got.body.length,
    };
    result.body = arena_adopt(&call->arena, &got.body);
    return result;
}

/* Whether the connection can carry another call. */
static bool answer(const struct function *function, struct reply *reply)
{
    AUTO_BUFFER struct buffer body = {0};
    if (wire_read_body(reply->wire, SIZE_MAX, &body) < 0) /* The router has its limit. */
        return false;

    struct call call = {.context = function->context, .function = function, .reply = reply};
    event_read(reply->wire, &call.arena, &call.event, &call.context);
    call.event.body = body.length ? buffer_string(&body) : "";
    call.event.body_size = body.length;

    current_request_id = call.context.request_id;
    function->handler(&call.event, &call.context);
    current_request_id = NULL;

    bool goes_on = call.failure ? reply_fail(reply, call.failure) : reply_finish(reply);
    reply_reset(reply);
    arena_release(&call.arena);
    free(call.failure);
    return goes_on;
}

void call_attend(struct wire *wire, void *arg)
{
    CLEANUP(reply_release) struct reply reply = {.wire = wire};
    wire->takes_trays = true;
    while (wire_read_request(wire) && answer(arg, &reply))
        continue;
}

static ssize_t write_to_log(void *cookie, const char *data, size_t size)
{
    output_write(*(const int *)cookie, current_request_id, (struct slice){data, size});
    return (ssize_t)size;
}

static FILE *open_log(const int *fd)
{
    FILE *stream = fopencookie((void *)fd, "w", (cookie_io_functions_t){.write = write_to_log});
    if (!stream)
        abort();
    setvbuf(stream, NULL, _IONBF, 0);
    stream->_fileno = *fd; /* for code that asks fileno() */
    return stream;
}

void call_capture_output(void)
{
    static const int fds[] = {STDOUT_FILENO, STDERR_FILENO};
    stdout = open_log(&fds[0]);
    stderr = open_log(&fds[1]);
}
