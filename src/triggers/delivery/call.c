#include "triggers/delivery/call.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/log.h"
#include "base/shortage.h"
#include "base/text.h"
#include "base/timer.h"
#include "http/upstream.h"
#include "model/scale.h"

/* Well within the router's keepAlive, so that it never closes a connection under a call. */
enum { IDLE_MS = 2 * SECOND_MS, LONGEST_EXCERPT = 200 };

struct dialer {
    uv_loop_t *loop;
    const char *address, *token;
    struct list idle; /* the last used first */
    struct buffer head;
    int64_t quiet_until_ms;
};

/* A connection, and the call on it. */
struct call {
    struct dialer *dialer;
    struct list_node node;
    struct http_upstream *upstream;
    struct timer *deadline;
    void (*done)(const struct call_result *result, void *arg); /* NULL while idle */
    void *arg;
    size_t keep;
    bool from_platform; /* the reply has Kaon-Error */
    struct call_result result;
};

static void finish(struct call *call)
{
    take_ptr (&call->done)(&call->result, call->arg);
    event_release(&call->result.response);
    list_prepend(&call->dialer->idle, &call->node);
    timer_start(call->deadline, IDLE_MS);
}

static enum call_verdict judge(int status, struct slice platform_error, struct slice request_id)
{
    if (status >= 200 && status < 300)
        return CALL_SUCCEEDED;
    /* Routers give every reply an id. This is a proxy, such as a mesh's, that has lost one. */
    if (status >= 502 && status <= 504 && !request_id.data && !platform_error.data)
        return CALL_IN_DOUBT;
    if (slice_equal(platform_error, SLICE("queue-full")) ||
        slice_equal(platform_error, SLICE("unavailable")))
        return CALL_TURNED_AWAY;
    return slice_equal(platform_error, SLICE("not-found")) ? CALL_NOT_FOUND : CALL_FAILED;
}

/* As it came: event_add_header would rename Kaon-Error. */
static void keep_header(struct event *response, const struct http_header *header)
{
    size_t start = response->headers.length;
    http_append_header(&response->headers, header->name, header->value);
    char *name = response->headers.data + start;
    for (size_t i = 0; i < header->name.length; i++)
        name[i] = http_lower(name[i]);
}

static void read_head(struct call *call, const struct http_head *head)
{
    struct call_result *result = &call->result;
    struct slice error = http_header_find(head->headers, head->header_count, SLICE("kaon-error"));
    struct slice id = http_header_find(head->headers, head->header_count, SLICE("kaon-request-id"));
    result->status = head->status;
    result->verdict = judge(head->status, error, id);
    call->from_platform = error.data != NULL;
    if (id.length && id.length < sizeof result->request_id) {
        memcpy(result->request_id, id.data, id.length);
        result->request_id[id.length] = '\0';
    }

    if (result->verdict != CALL_SUCCEEDED)
        call->keep = CALL_KEPT_OF_A_FAILURE;
    for (size_t i = 0; call->keep && i < head->header_count; i++)
        if (!head->headers[i].hop_by_hop)
            keep_header(&result->response, &head->headers[i]);
}

/* In most languages the frames are indented, and a heading ends in a colon. */
static struct slice gist_of_trace(struct slice trace)
{
    while (trace.length) {
        struct slice line = slice_split(&trace, '\n');
        if (line.length && slice_trim(line).data == line.data && line.data[line.length - 1] != ':')
            return line;
    }
    return trace;
}

static void explain_failure(struct call *call)
{
    struct call_result *result = &call->result;
    struct slice body = buffer_slice(&result->response.body), excerpt;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_JSON json_t *problem = NULL;
    struct error ignored;
    if (call->from_platform && json_parse(body, &problem, &ignored) == 0) {
        buffer_printf(&text, "%s", json_text_at(problem, "detail", ""));
        excerpt = gist_of_trace(slice_of(json_text_at(problem, "trace", "")));
    } else {
        const char *who = result->verdict == CALL_IN_DOUBT ? "a proxy" : "the function";
        buffer_printf(&text, "%s answered %d", who, result->status);
        excerpt = slice_split(&body, '\n');
    }

    if (excerpt.length)
        buffer_append(&text, SLICE(": "));
    excerpt.length = MIN(excerpt.length, (size_t)LONGEST_EXCERPT);
    text_append_utf8(&text, excerpt);
    error_say(&result->error, 0, "%s", buffer_string(&text));
}

static void on_reply(const struct http_reply_part *part, void *arg)
{
    struct call *call = arg;
    if (part->head)
        read_head(call, part->head);

    struct buffer *body = &call->result.response.body;
    size_t kept = MIN(part->bytes.length, call->keep - body->length);
    buffer_append(body, (struct slice){part->bytes.data, kept});
    call->result.truncated |= kept < part->bytes.length;
    if (!part->last)
        return;

    if (call->result.verdict != CALL_SUCCEEDED)
        explain_failure(call);
    finish(call);
}

static void on_fault(enum http_upstream_fault fault, const char *reason, void *arg)
{
    struct call *call = arg;
    struct call_result *result = &call->result;
    if (result->status) {
        result->verdict = CALL_FAILED;
        error_say(&result->error, 0, "the reply broke off: %s", reason);
    } else if (fault == HTTP_UPSTREAM_STALE || fault == HTTP_UPSTREAM_REFUSED) {
        result->verdict = CALL_TURNED_AWAY;
        error_say(&result->error, 0, "the router cannot be reached: %s", reason);
    } else {
        result->verdict = CALL_IN_DOUBT;
        error_say(&result->error, 0, "the router went away during the call: %s", reason);
    }
    finish(call);
}

static void on_drain(void *arg)
{
    (void)arg;
}

static void on_deadline(void *arg)
{
    struct call *call = arg;
    if (call->done) {
        http_upstream_close(call->upstream);
        finish(call);
        return;
    }
    list_remove(&call->node);
    http_upstream_free(call->upstream);
    timer_free(call->deadline);
    free(call);
}

static struct call *take_connection(struct dialer *dialer)
{
    static const struct http_upstream_events events = {on_reply, on_fault, on_drain,
                                                       .watches_peer = true};

    struct call *call = LIST_FIRST(&dialer->idle, struct call, node);
    if (call) {
        list_remove(&call->node);
        return call;
    }
    call = xcalloc(1, sizeof *call);
    call->dialer = dialer;
    call->upstream = http_upstream_new(dialer->loop, &events, call);
    call->deadline = timer_new(dialer->loop, on_deadline, call);
    return call;
}

/* Short of descriptors, we may be unable to say so in the trigger's status. */
static void warn_of_shortage(struct dialer *dialer, const struct error *err)
{
    int64_t now_ms = (int64_t)uv_now(dialer->loop);
    if (now_ms < dialer->quiet_until_ms)
        return;
    dialer->quiet_until_ms = now_ms + MINUTE_MS;
    log_warning("events must wait: %s", err->message);
}

void call_start(struct dialer *dialer, const struct call_request *request,
                void (*done)(const struct call_result *result, void *arg), void *arg)
{
    struct call *call = take_connection(dialer);
    call->done = done;
    call->arg = arg;
    call->keep = request->keep;
    call->result = (struct call_result){.verdict = CALL_FAILED, .error = {"the router is silent"}};

    struct buffer *head = &dialer->head;
    head->length = 0;
    buffer_append(head, request->head);
    buffer_append(head, SLICE("host: localhost\r\nauthorization: Bearer "));
    buffer_append(head, slice_of(dialer->token));
    buffer_append(head, SLICE("\r\n"));

    struct error *err = &call->result.error;
    int r = http_upstream_begin(call->upstream, dialer->address, buffer_slice(head), err);
    if (r < 0) {
        call->result.verdict = CALL_TURNED_AWAY;
        error_wrap(err, 0, "the router cannot be reached");
        if (shortage_is_cause(r))
            warn_of_shortage(dialer, err);
        timer_start(call->deadline, 0);
        return;
    }
    http_upstream_body(call->upstream, (int64_t)request->body.length);
    http_upstream_write(call->upstream, request->body);
    http_upstream_end(call->upstream);
    timer_start(call->deadline, SCALE_LONGEST_CALL_MS);
}

struct dialer *dialer_new(uv_loop_t *loop, const char *address, const char *token)
{
    struct dialer *dialer = xmalloc(sizeof *dialer);
    *dialer = (struct dialer){.loop = loop, .address = address, .token = token};
    return dialer;
}
