#include "pod/slot.h"

#include "base/timer.h"
#include "http/onward.h"
#include "model/pod.h"

void slot_refuse(struct http_request *request, int status, const char *reason)
{
    http_response_begin(request, status);
    http_response_header(request, SLICE(POD_HEADER_REFUSED), slice_of(reason));
    http_response_body(request, 0);
    http_response_end(request);
}

static void finish(struct slot *slot)
{
    slot->request = NULL;
    timer_stop(slot->patience);
    slot->events->on_free(slot);
}

/* From the router */

static void on_body(struct slice bytes, void *arg)
{
    struct slot *slot = arg;
    http_upstream_write(slot->upstream, bytes);
    if (http_upstream_is_congested(slot->upstream))
        http_request_pause(slot->request);
}

static void on_router_drain(void *arg)
{
    struct slot *slot = arg;
    http_upstream_resume(slot->upstream);
}

static void on_half_close(void *arg)
{
    struct slot *slot = arg;
    if (slot->half_closed)
        return;
    slot->half_closed = true;
    http_upstream_half_close(slot->upstream);
    timer_start(slot->patience, slot->patience_ms);
}

static void on_body_end(void *arg)
{
    struct slot *slot = arg;
    if (slot->is_tunnel)
        on_half_close(slot);
    else if (!slot->half_closed)
        http_upstream_end(slot->upstream);
}

/* The slot stays taken for as long as the function may still be at work. */
static void on_abort(void *arg)
{
    struct slot *slot = arg;
    slot->request = NULL;
    http_upstream_resume(slot->upstream);
    on_half_close(slot);
}

static void on_patience_over(void *arg)
{
    struct slot *slot = arg;
    http_upstream_close(slot->upstream);
    if (slot->request)
        http_response_abort(take_ptr(&slot->request));
    /* To end the instance would cut its other lasting calls. */
    if (slot->is_lasting)
        finish(slot);
    else
        slot->events->on_stuck(slot);
}

/* From the instance */

static void relay_head(struct slot *slot, const struct http_head *head)
{
    struct http_request *request = slot->request;
    slot->is_lasting = http_reply_is_lasting(head);
    slot->is_tunnel = head->status == 101;

    http_response_begin(request, head->status);
    for (size_t i = 0; i < head->header_count; i++) {
        const struct http_header *header = &head->headers[i];
        if (!header->hop_by_hop && !slice_equal_nocase(header->name, SLICE(POD_HEADER_REFUSED)))
            http_response_header(request, header->name, header->value);
    }
    http_response_follow(request, head);
}

static void on_reply(const struct http_reply_part *part, void *arg)
{
    struct slot *slot = arg;
    struct http_request *request = slot->request;
    if (request) {
        if (part->head)
            relay_head(slot, part->head);
        http_response_write(request, part->bytes);
        if (part->last)
            http_response_end(request);
        else if (http_response_is_congested(request))
            http_upstream_pause(slot->upstream);
    }
    if (part->last)
        finish(slot);
}

static void on_fault(enum http_upstream_fault fault, const char *reason, void *arg)
{
    (void)reason;
    struct slot *slot = arg;
    if (slot->request && fault == HTTP_UPSTREAM_STALE)
        slot_refuse(slot->request, 503, "busy");
    else if (slot->request && fault == HTTP_UPSTREAM_REFUSED)
        slot_refuse(slot->request, 503, "gone");
    else if (slot->request)
        http_response_abort(slot->request);
    finish(slot);
}

static void on_instance_drain(void *arg)
{
    struct slot *slot = arg;
    if (slot->request)
        http_request_resume(slot->request);
}

struct slot *slot_new(uv_loop_t *loop, int64_t patience_ms, const struct slot_events *events,
                      void *owner)
{
    static const struct http_upstream_events instance_events = {on_reply, on_fault,
                                                                on_instance_drain};
    struct slot *slot = xmalloc(sizeof *slot);
    *slot = (struct slot){
        .owner = owner,
        .events = events,
        .patience_ms = patience_ms,
        .upstream = http_upstream_new(loop, &instance_events, slot),
        .patience = timer_new(loop, on_patience_over, slot),
    };
    return slot;
}

/* In the runtime contract's form, whatever a mesh on the way has made of it. */
static void append_head(struct buffer *out, const struct http_request *request)
{
    http_append_request_line(out, request->method, request->path, request->query);
    http_append_header(out, SLICE("host"), request->host);
    for (size_t i = 0; i < request->header_count; i++) {
        const struct http_header *header = &request->headers[i];
        if (!header->hop_by_hop && !slice_equal(header->name, SLICE(POD_HEADER_PASS)))
            http_append_header(out, header->name, header->value);
    }
}

bool slot_take(struct slot *slot, const char *address, struct http_request *request)
{
    static const struct http_request_events router_events = {on_body, on_body_end, on_router_drain,
                                                             on_abort, on_half_close};
    AUTO_BUFFER struct buffer head = {0};
    buffer_reserve(&head, 768);
    append_head(&head, request);
    struct error ignored;
    if (http_upstream_begin(slot->upstream, address, buffer_slice(&head), &ignored) < 0)
        return false;

    slot->request = request;
    slot->half_closed = slot->is_lasting = slot->is_tunnel = false;
    http_upstream_pair(slot->upstream, http_request_header(request, SLICE("kaon-request-id")));
    if (http_asks_for_websocket(request))
        http_upstream_ask_for_websocket(slot->upstream);
    http_upstream_body(slot->upstream, request->body_length);
    http_request_listen(request, &router_events, slot);
    return true;
}

void slot_free(struct slot *slot)
{
    list_remove(&slot->node);
    http_upstream_free(slot->upstream);
    timer_free(slot->patience);
    free(slot);
}
