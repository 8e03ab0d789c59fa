#include "http/forward.h"

#include "base/clock.h"
#include "base/net.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "http/onward.h"

enum { RETRY_MS = 25 };
#define MOST_KEPT ((size_t)MIB)

struct forward {
    struct http_request *request;
    struct http_forward_options options; /* of which no pointer is followed, but arg */
    char *peer, *address;
    struct list_node in_group;

    struct http_upstream *upstream;
    struct timer *silence, *abandoned;
    bool request_ended, responding;
    bool is_lasting, is_tunnel; /* as the reply turned out */

    /* For sending it again. */
    struct buffer head, kept;
    struct slice body; /* so far: what is kept, or the caller's */
    int64_t body_length;
    bool can_retry;
    struct timer *retry; /* runs between attempts */
    int64_t attempted_ms;
    int64_t give_up_ms; /* 0 until the peer is found to be away */
};

static void forward_free(void *arg)
{
    struct forward *forward = arg;
    list_remove(&forward->in_group);
    http_upstream_free(forward->upstream);
    timer_free(forward->silence);
    timer_free(forward->retry);
    timer_free(forward->abandoned);
    buffer_release(&forward->head);
    buffer_release(&forward->kept);
    free(forward->address);
    free(forward->peer);
    free(forward);
}

static void note_progress(struct forward *forward)
{
    timer_start(forward->silence, forward->options.timeout_ms);
}

/* error is a value of Kaon-Error, since what is forwarded may be a call. */
static void fail(struct forward *forward, int status, const char *error, const char *what,
                 const char *reason)
{
    if (forward->responding) {
        http_response_abort(forward->request);
    } else {
        AUTO_FREE char *detail = xasprintf("%s %s %s", forward->peer, what, reason);
        http_response_begin(forward->request, status);
        http_response_header(forward->request, SLICE("Kaon-Error"), slice_of(error));
        http_response_problem(forward->request, detail, NULL);
    }
    forward_free(forward);
}

/* False if it is too late for that. */
static bool retry_soon(struct forward *forward)
{
    int64_t now_ms = clock_now_ms();
    /* An attempt that lasted was not one more sign of the same absence. */
    if (!forward->give_up_ms || now_ms - forward->attempted_ms > forward->options.patience_ms)
        forward->give_up_ms = now_ms + forward->options.patience_ms;
    if (!forward->can_retry || forward->responding || now_ms >= forward->give_up_ms)
        return false;

    http_upstream_close(forward->upstream);
    timer_stop(forward->silence);
    timer_start(forward->retry, RETRY_MS);
    if (!forward->request_ended)
        http_request_pause(forward->request);
    return true;
}

static void keep(struct forward *forward, struct slice bytes)
{
    forward->can_retry &= forward->kept.length + bytes.length <= MOST_KEPT;
    if (forward->can_retry)
        buffer_append(&forward->kept, bytes);
    else
        buffer_release(&forward->kept);
    forward->body = buffer_slice(&forward->kept);
}

static void on_request_body(struct slice bytes, void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    keep(forward, bytes);
    http_upstream_write(forward->upstream, bytes);
    if (http_upstream_is_congested(forward->upstream))
        http_request_pause(forward->request);
}

static void on_request_end(void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    forward->request_ended = true;
    if (forward->is_tunnel)
        http_upstream_half_close(forward->upstream);
    else
        http_upstream_end(forward->upstream);
}

static void on_client_drain(void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    http_upstream_resume(forward->upstream);
}

static void cut(void *arg)
{
    struct forward *forward = arg;
    http_response_abort(forward->request);
    forward_free(forward);
}

static void on_client_half_close(void *arg)
{
    struct forward *forward = arg;
    if ((forward->in_group.owner || forward->is_lasting) && !forward->abandoned) {
        forward->abandoned = timer_new(http_request_loop(forward->request), cut, forward);
        timer_start(forward->abandoned, 0);
    }
}

static void on_peer_drain(void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    http_request_resume(forward->request);
}

static void relay_head(struct forward *forward, const struct http_head *head)
{
    struct http_request *request = forward->request;
    forward->can_retry = false;
    forward->is_lasting = http_reply_is_lasting(head);
    forward->is_tunnel = head->status == 101;

    if (forward->options.wraps && !forward->is_tunnel) {
        http_response_wrap(request, head);
        return;
    }
    http_response_begin(request, head->status);
    for (size_t i = 0; i < head->header_count; i++)
        if (!head->headers[i].hop_by_hop)
            http_response_header(request, head->headers[i].name, head->headers[i].value);
    http_response_follow(request, head);
}

static void on_reply(const struct http_reply_part *part, void *arg)
{
    struct forward *forward = arg;
    if (part->head && part->head->status == forward->options.refusal) {
        if (!retry_soon(forward))
            fail(forward, 503, "unavailable", "is away:", "it is handing over");
        return;
    }
    note_progress(forward);
    forward->responding = true;
    if (part->head)
        relay_head(forward, part->head);
    http_response_write(forward->request, part->bytes);

    if (part->last) {
        http_response_end(forward->request);
        forward_free(forward);
    } else if (http_response_is_congested(forward->request)) {
        http_upstream_pause(forward->upstream);
    }
}

static void on_fault(enum http_upstream_fault fault, const char *reason, void *arg)
{
    struct forward *forward = arg;
    bool went_unseen = fault == HTTP_UPSTREAM_STALE || fault == HTTP_UPSTREAM_REFUSED;
    if ((went_unseen || forward->options.is_repeatable) && retry_soon(forward))
        return;
    if (went_unseen)
        fail(forward, 503, "unavailable", "is away:", reason);
    else
        fail(forward, 502, "crashed", "gave no answer:", reason);
}

static void on_silence(void *arg)
{
    struct forward *forward = arg;
    bool awaits_body = !forward->request_ended && !http_upstream_is_congested(forward->upstream);
    if (awaits_body || http_response_is_congested(forward->request))
        note_progress(forward); /* The client is the slow one, and has deadlines of its own. */
    else
        fail(forward, 504, "timeout", "was silent for",
             duration_format(forward->options.timeout_ms).text);
}

static void append_head(struct buffer *out, const struct http_request *request,
                        const struct http_forward_options *options)
{
    if (options->target)
        http_append_request_line(out, request->method, slice_of(options->target),
                                 (struct slice){0});
    else
        http_append_request_line(out, request->method, request->path, request->query);

    http_append_header(out, SLICE("host"), request->host);
    /* Whoever closes first is left holding the port for a minute, and ours would run out. */
    bool is_local =
        options->address && slice_starts_with(slice_of(options->address), SLICE(NET_UNIX_PREFIX));
    if (!is_local && !http_asks_for_websocket(request))
        http_append_header(out, SLICE("connection"), SLICE("close"));
    if (options->mark)
        http_append_header(out, slice_of(options->mark), slice_of(options->mark_value ?: "1"));
    if (request->secure && !http_request_header(request, SLICE("x-forwarded-proto")).data)
        http_append_header(out, SLICE("x-forwarded-proto"), SLICE("https"));
    if (options->token)
        buffer_printf(out, "authorization: Bearer %s\r\n", options->token);
    for (size_t i = 0; i < request->header_count; i++) {
        const struct http_header *header = &request->headers[i];
        bool replaced = options->token && slice_equal(header->name, SLICE("authorization"));
        if (!header->hop_by_hop && !replaced)
            http_append_header(out, header->name, header->value);
    }
}

static int find_peer(struct forward *forward, struct error *err)
{
    const struct http_forward_options *options = &forward->options;
    const char *address = NULL;
    int r = options->locate ? options->locate(forward->give_up_ms, &address, err, options->arg) : 0;
    if (address)
        replace_string(&forward->address, address);
    return r;
}

static void attempt(void *arg)
{
    struct forward *forward = arg;
    forward->attempted_ms = clock_now_ms();
    struct error err;
    int r = find_peer(forward, &err);
    if (r < 0) {
        if (r != -EAGAIN || !retry_soon(forward))
            fail(forward, 503, "unavailable", "is away:", err.message);
        return;
    }
    r = http_upstream_begin(forward->upstream, forward->address, buffer_slice(&forward->head),
                            &err);
    if (r < 0) {
        on_fault(HTTP_UPSTREAM_REFUSED, strerror(-r), forward);
        return;
    }

    if (http_asks_for_websocket(forward->request))
        http_upstream_ask_for_websocket(forward->upstream);
    http_upstream_body(forward->upstream, forward->body_length);
    if (forward->body.length)
        http_upstream_write(forward->upstream, forward->body);
    if (forward->request_ended)
        http_upstream_end(forward->upstream);
    else if (!http_upstream_is_congested(forward->upstream))
        http_request_resume(forward->request);
    note_progress(forward);
}

void http_forward(struct http_request *request, const struct http_forward_options *options)
{
    static const struct http_upstream_events peer_events = {on_reply, on_fault, on_peer_drain};
    static const struct http_request_events streamed = {
        on_request_body, on_request_end, on_client_drain, forward_free, on_client_half_close};
    static const struct http_request_events whole = {NULL, NULL, on_client_drain, forward_free,
                                                     on_client_half_close};

    uv_loop_t *loop = http_request_loop(request);
    struct forward *forward = xmalloc(sizeof *forward);
    *forward = (struct forward){
        .request = request,
        .options = *options,
        .peer = xstrdup(options->peer),
        .upstream = http_upstream_new(loop, &peer_events, forward),
        .silence = timer_new(loop, on_silence, forward),
        .body_length = request->body_length,
        .can_retry = options->patience_ms > 0,
        .retry = timer_new(loop, attempt, forward),
    };
    replace_string(&forward->address, options->address);
    append_head(&forward->head, request, options);
    if (options->body) {
        forward->body = *options->body;
        forward->body_length = (int64_t)options->body->length;
        forward->request_ended = true;
    }
    if (options->group)
        list_append(options->group, &forward->in_group);
    http_request_listen(request, options->body ? &whole : &streamed, forward);
    attempt(forward);
}

void http_forward_cut(struct list *group, const char *address)
{
    LIST_FOR_EACH(forward, group, struct forward, in_group) {
        if (forward->responding && !text_equal(forward->address, address))
            cut(forward);
    }
}
