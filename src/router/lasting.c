#include "router/lasting.h"

#include "base/units.h"
#include "http/onward.h"
#include "router/queue.h"
#include "router/relay.h"

enum { LAST_FRAME_MS = 2000 }; /* for the function to finish the frame that it is sending */

#define IDLE "idle for too long"
#define INSTANCE_ENDS "the function's instance is ending"
#define REPLACED "another revision has taken over"
#define DELETED "the function has been deleted"
#define ROUTER_ENDS "the server is restarting or stopping"

/* Each state names what its deadline is. */
enum lasting_state {
    LASTING_FLOWING, /* streamIdleTimeout, or part_by_ms */
    LASTING_PARTING, /* a Close cannot go in the middle of a frame; LAST_FRAME_MS */
    LASTING_LEFT,    /* the revision's timeout */
};

struct lasting {
    enum lasting_state state;
    int64_t part_by_ms; /* 0 while only silence would end it */
    const char *reason; /* for parting */
    struct websocket_frames input, output;
};

static bool is_websocket(const struct call *call)
{
    return call->status == 101;
}

/* A trigger or a calling function waits for the whole reply, so the timeout holds for those. */
bool lasting_applies(const struct call *call, const struct http_head *reply)
{
    if (!http_reply_is_lasting(reply))
        return false;
    bool is_delivery =
        call->authenticated && http_request_header(call->request, SLICE("kaon-attempt")).data;
    return reply->status == 101 || (!is_delivery && !call->caller_deadline);
}

static void await_traffic(struct call *call)
{
    const struct lasting *lasting = call->lasting;
    if (lasting->state != LASTING_FLOWING)
        return;
    int64_t wait_ms = call->router->role->settings.stream_idle_timeout_ms;
    if (lasting->part_by_ms)
        wait_ms = CLAMP(lasting->part_by_ms - clock_now_ms(), 0, wait_ms);
    timer_start(call->deadline, wait_ms);
}

static void part_within(struct call *call, int64_t grace_ms, const char *reason)
{
    struct lasting *lasting = call->lasting;
    int64_t by_ms = clock_now_ms() + grace_ms;
    if (call->state != CALL_RUNNING || (lasting->part_by_ms && lasting->part_by_ms <= by_ms))
        return;
    lasting->part_by_ms = by_ms;
    lasting->reason = reason;
    await_traffic(call);
}

/* A WebSocket's client reconnects to the next router, but a stream may have an end to come. */
static void follow_router(struct call *call)
{
    int64_t least_ms = is_websocket(call) ? 0 : call->slot->instance->timeout_ms;
    int64_t left_ms = call->router->leave_by_ms - clock_now_ms();
    part_within(call, MAX(left_ms, least_ms), ROUTER_ENDS);
}

static bool serves(const struct function *function, int64_t revision)
{
    return revision == function->ready_revision ||
           (function->split && revision == function->split->revision);
}

/* Or else it would keep its revision's instance for good: that goes only once it has no calls. */
static void follow_function(struct call *call)
{
    int64_t timeout_ms = call->slot->instance->timeout_ms;
    if (!call->function)
        part_within(call, timeout_ms, DELETED);
    else if (!call->revision && !serves(call->function, target_revision(call->target)))
        part_within(call, timeout_ms, REPLACED);
}

void lasting_begin(struct call *call)
{
    struct instance *instance = call->slot->instance;
    call->is_lasting = true;
    call->lasting = xmalloc(sizeof *call->lasting);
    *call->lasting = (struct lasting){.state = LASTING_FLOWING, .reason = IDLE};
    instance->lasting++;
    link_note_lasting(call->router->link, instance);

    await_traffic(call);
    follow_function(call);
    if (instance->is_draining)
        part_within(call, instance->timeout_ms, INSTANCE_ENDS);
    if (call->router->leave_by_ms)
        follow_router(call);
}

static void close_websocket(struct call *call)
{
    const struct lasting *lasting = call->lasting;
    AUTO_BUFFER struct buffer frame = {0};
    if (websocket_is_between_frames(&lasting->input) && !lasting->input.has_closed) {
        websocket_append_going_away(&frame, WEBSOCKET_CLIENT, lasting->reason);
        http_upstream_write(call->slot->upstream, buffer_slice(&frame));
    }
    if (websocket_is_between_frames(&lasting->output) && !lasting->output.has_closed) {
        frame.length = 0;
        websocket_append_going_away(&frame, WEBSOCKET_SERVER, lasting->reason);
        http_response_write(call->request, buffer_slice(&frame));
    }
    http_response_end(take_ptr(&call->request));
}

/* A stream is cut, not ended, so that no client takes a part for the whole. */
static void part(struct call *call)
{
    if (is_websocket(call))
        close_websocket(call);
    else
        http_response_abort(take_ptr(&call->request));
    relay_abandon(call);
}

void lasting_note_input(struct call *call, struct slice bytes)
{
    if (is_websocket(call))
        websocket_follow(&call->lasting->input, bytes);
    /* A pod that has vanished closes nothing, and its caller's messages must not hide that. */
    if (call->slot->instance->end == END_NONE)
        await_traffic(call);
}

void lasting_send(struct call *call, struct slice bytes)
{
    struct lasting *lasting = call->lasting;
    bool is_parting = lasting->state == LASTING_PARTING;
    if (is_parting)
        bytes.length = websocket_follow_frame(&lasting->output, bytes);
    else if (is_websocket(call))
        websocket_follow(&lasting->output, bytes);
    http_response_write(call->request, bytes);

    if (is_parting && websocket_is_between_frames(&lasting->output))
        part(call);
    else
        await_traffic(call);
}

void lasting_note_hang_up(struct call *call)
{
    part_within(call, 0, "the client has left");
}

void lasting_note_left(struct call *call)
{
    if (call->lasting->state != LASTING_LEFT)
        timer_start(call->deadline, call->slot->instance->timeout_ms);
    call->lasting->state = LASTING_LEFT;
}

bool lasting_was_closed(const struct call *call)
{
    return call->lasting->output.has_closed;
}

/* A stream that will not stop may have its instance stuck. To replace one that has other calls
 * would cut those too, so then the next call that times out does it. */
static void give_up_on_function(struct call *call)
{
    struct instance *instance = call->slot->instance;
    AUTO_FREE char *message = xasprintf("the function went on for %s after its caller had gone",
                                        duration_format(instance->timeout_ms).text);
    call_log(call, message);
    if (!is_websocket(call) && instance_count_calls(instance) == 1)
        link_fault(call->router->link, instance, FAULT_TIMEOUT);
    http_upstream_close(call->slot->upstream);
    if (call->request)
        http_response_abort(take_ptr(&call->request));
    queue_finish(call);
}

void lasting_time_out(struct call *call)
{
    struct lasting *lasting = call->lasting;
    if (lasting->state == LASTING_LEFT) {
        give_up_on_function(call);
    } else if (lasting->state == LASTING_FLOWING &&
               !websocket_is_between_frames(&lasting->output)) {
        lasting->state = LASTING_PARTING;
        timer_start(call->deadline, LAST_FRAME_MS);
    } else {
        part(call);
    }
}

void lasting_end(struct call *call)
{
    call->slot->instance->lasting--;
    link_note_lasting(call->router->link, call->slot->instance);
    free(take_ptr(&call->lasting));
}

void lasting_drain_instance(struct instance *instance)
{
    instance->is_draining = true;
    LIST_FOR_EACH(slot, &instance->slots, struct slot, sibling)
        if (slot->call && slot->call->lasting)
            part_within(slot->call, instance->timeout_ms, INSTANCE_ENDS);
}

void lasting_follow_revisions(struct function *function)
{
    LIST_FOR_EACH(call, &function->calls, struct call, of_function)
        if (call->lasting)
            follow_function(call);
}

void lasting_forget_function(struct function *function)
{
    LIST_FOR_EACH(call, &function->calls, struct call, of_function)
        if (call->lasting)
            part_within(call, call->slot->instance->timeout_ms, DELETED);
}

void lasting_end_all(struct router *router, int64_t grace_ms)
{
    router->leave_by_ms = clock_now_ms() + grace_ms;
    MAP_FOR_EACH(entry, &router->fleet.instances) {
        const struct instance *instance = entry->value;
        LIST_FOR_EACH(slot, &instance->slots, struct slot, sibling)
            if (slot->call && slot->call->lasting)
                follow_router(slot->call);
    }
}
