#include "http/forward.h"

#include "base/timer.h"
#include "base/units.h"
#include "http/upstream.h"

struct forward {
    struct http_request *request;
    struct http_upstream *upstream;
    struct timer *silence;
    int64_t timeout_ms;
    char *peer;
    bool request_ended, responding;
};

static void forward_free(void *arg)
{
    struct forward *forward = arg;
    http_upstream_free(forward->upstream);
    timer_free(forward->silence);
    free(forward->peer);
    free(forward);
}

static void note_progress(struct forward *forward)
{
    timer_start(forward->silence, forward->timeout_ms);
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

static void on_request_body(struct slice bytes, void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    http_upstream_write(forward->upstream, bytes);
    if (http_upstream_is_congested(forward->upstream))
        http_request_pause(forward->request);
}

static void on_request_end(void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    forward->request_ended = true;
    http_upstream_end(forward->upstream);
}

static void on_client_drain(void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    http_upstream_resume(forward->upstream);
}

static void on_peer_drain(void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    http_request_resume(forward->request);
}

static void relay_head(struct http_request *request, const struct http_head *head)
{
    http_response_begin(request, head->status);
    for (size_t i = 0; i < head->header_count; i++)
        if (!head->headers[i].hop_by_hop)
            http_response_header(request, head->headers[i].name, head->headers[i].value);
    http_response_body(request, head->content_length);
}

static void on_reply(const struct http_reply_part *part, void *arg)
{
    struct forward *forward = arg;
    note_progress(forward);
    forward->responding = true;
    if (part->head)
        relay_head(forward->request, part->head);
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
    if (fault == HTTP_UPSTREAM_STALE || fault == HTTP_UPSTREAM_REFUSED)
        fail(arg, 503, "unavailable", "is away:", reason);
    else
        fail(arg, 502, "crashed", "gave no answer:", reason);
}

static void on_silence(void *arg)
{
    struct forward *forward = arg;
    bool awaits_body = !forward->request_ended && !http_upstream_is_congested(forward->upstream);
    if (awaits_body || http_response_is_congested(forward->request))
        note_progress(forward); /* The client is the slow one, and has deadlines of its own. */
    else
        fail(forward, 504, "timeout", "was silent for", duration_format(forward->timeout_ms).text);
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
    if (options->token)
        buffer_printf(out, "authorization: Bearer %s\r\n", options->token);
    for (size_t i = 0; i < request->header_count; i++) {
        const struct http_header *header = &request->headers[i];
        bool replaced = options->token && slice_equal(header->name, SLICE("authorization"));
        if (!header->hop_by_hop && !replaced)
            http_append_header(out, header->name, header->value);
    }
}

void http_forward(struct http_request *request, const struct http_forward_options *options)
{
    static const struct http_upstream_events peer_events = {on_reply, on_fault, on_peer_drain};
    static const struct http_request_events client_events = {on_request_body, on_request_end,
                                                             on_client_drain, forward_free};
    uv_loop_t *loop = http_request_loop(request);
    struct forward *forward = xmalloc(sizeof *forward);
    *forward = (struct forward){
        .request = request,
        .upstream = http_upstream_new(loop, &peer_events, forward),
        .silence = timer_new(loop, on_silence, forward),
        .timeout_ms = options->timeout_ms,
        .peer = xstrdup(options->peer),
    };

    AUTO_BUFFER struct buffer head = {0};
    append_head(&head, request, options);
    struct error err;
    int r = http_upstream_begin(forward->upstream, options->address, buffer_slice(&head), &err);
    if (r < 0) {
        on_fault(HTTP_UPSTREAM_REFUSED, strerror(-r), forward);
        return;
    }
    http_upstream_body(forward->upstream, request->body_length);
    http_request_listen(request, &client_events, forward);
    note_progress(forward);
}
