#include "router/relay.h"

#include "base/clock.h"
#include "base/units.h"
#include "http/onward.h"
#include "http/tray.h"
#include "model/pod.h"
#include "router/lasting.h"
#include "router/offers.h"
#include "router/queue.h"

enum {
    MAX_TRACE = 64 * KIB,
    VERDICT_MS = 500,    /* for the executor to say why a connection broke */
    LAST_WORDS_MS = 100, /* to read a reply that an instance wrote just before it ended */
    WIND_DOWN_MS = 2000, /* for an instance to drop a call that a slow client kept it on */
    PUT_OFF_MS = 25,     /* doubles with each attempt */
    MOST_PUT_OFFS = 4,
    MAX_OVERDRAFT = MIB, /* more than a socket holds */
};

#define OUT_OF_MEMORY "the function ran out of memory"
#define REFUSED_BY_POD "its pod refused the call"

static void fault(struct call *call, enum instance_fault reason)
{
    link_fault(call->router->link, call->slot->instance, reason);
}

/* Ends a call that the platform fails while it has a slot. */
static void fail(struct call *call, enum problem_kind kind, const char *detail)
{
    http_upstream_close(call->slot->upstream);
    call_log(call, detail);
    queue_fail(call, kind, detail, NULL);
}

static void half_close(struct call *call)
{
    if (!call->half_closed && !offers_close(call->slot))
        http_upstream_half_close(call->slot->upstream);
    call->half_closed = true;
    if (call->lasting)
        lasting_note_left(call);
}

void relay_abandon(struct call *call)
{
    http_upstream_resume(call->slot->upstream);
    if (!call->body_ended || call->responding)
        half_close(call);
}

static void take_head(struct call *call, const struct http_head *head)
{
    struct slice failure = {0};
    if (head->status == 500)
        failure = http_header_find(head->headers, head->header_count, SLICE("kaon-failure"));
    bool is_public = slice_equal(failure, SLICE("public")); /* its body is for every caller */
    if (failure.data && !is_public) {
        bool starved = slice_equal(failure, SLICE("out-of-memory"));
        call->reports_failure = true;
        call->failure = starved ? PROBLEM_OUT_OF_MEMORY : PROBLEM_HANDLER;
        call->body.length = 0;
        return;
    }

    call->responding = true;
    if (is_public)
        call_note_problem(call, PROBLEM_HANDLER);
    else if (!call->status)
        call->status = head->status;
    if (call->slot->instance->end != END_NONE)
        timer_start(call->deadline, call->slot->instance->timeout_ms);
    if (!call->request)
        return;
    if (is_public)
        problem_begin(call->request, PROBLEM_HANDLER);
    else
        http_response_begin(call->request, head->status);
    call_tell_start(call);
    headers_for_caller(call->request, head, call->has_cors);
    http_response_follow(call->request, head);
    if (lasting_applies(call, head))
        lasting_begin(call);
}

static void take_failure_report(struct call *call, const struct http_reply_part *part)
{
    size_t room = MAX_TRACE - call->body.length;
    buffer_append(&call->body, (struct slice){part->bytes.data, MIN(part->bytes.length, room)});
    if (!part->last)
        return;
    if (call->failure == PROBLEM_OUT_OF_MEMORY) {
        /* The connection stays, for the calls that the instance has taken since. */
        fault(call, FAULT_OUT_OF_MEMORY);
        call_log(call, OUT_OF_MEMORY);
        queue_fail(call, PROBLEM_OUT_OF_MEMORY, OUT_OF_MEMORY, NULL);
    } else {
        queue_fail(call, PROBLEM_HANDLER, "the function's handler failed", NULL);
    }
}

/* A pod has the last word on its instances' concurrency. It disagrees with the executor's loans
 * only while it finishes a call of a router that is gone, so a busy one gets a little time. */
static bool take_refusal(struct call *call, const struct http_head *head)
{
    struct slice reason =
        http_header_find(head->headers, head->header_count, SLICE(POD_HEADER_REFUSED));
    if (!reason.data)
        return false;
    bool may_pass = slice_equal(reason, SLICE("busy")) && call->attempts <= MOST_PUT_OFFS;
    http_upstream_close(call->slot->upstream);
    if (may_pass && call->request) {
        call->state = CALL_PUT_OFF;
        /* The pod may have asked for the body before it refused, and none must be lost. */
        if (call->streams_body)
            http_request_pause(call->request);
        timer_start(call->deadline, PUT_OFF_MS << call->attempts);
    } else {
        if (!may_pass)
            fault(call, FAULT_BROKEN);
        queue_retry_elsewhere(call, REFUSED_BY_POD);
    }
    return true;
}

static void on_continue(void *arg)
{
    struct call *call = ((struct slot *)arg)->call;
    if (call->awaits_continue && call->request)
        http_request_resume(call->request);
    call->awaits_continue = false;
}

static void await_verdict(struct call *call)
{
    call->state = CALL_BROKEN;
    timer_start(call->deadline, VERDICT_MS);
    if (call->responding && call->request)
        http_response_abort(take_ptr(&call->request));
}

/* A WebSocket that ends with no Close was dropped by the function, or else went down with it. */
static void end_websocket(struct call *call)
{
    if (call->request)
        http_response_end(take_ptr(&call->request));
    if (!call->lasting || call->half_closed || lasting_was_closed(call))
        queue_finish(call);
    else
        await_verdict(call);
}

/* A slow caller must not hold up the replies that its instance has written behind this one. */
static void wait_for_caller(struct call *call, size_t just_written)
{
    bool has_replies_behind = offers_close(call->slot);
    if (has_replies_behind)
        call->overdraft += just_written;
    if (!has_replies_behind || call->overdraft > MAX_OVERDRAFT)
        http_upstream_pause(call->slot->upstream);
}

static struct slice id_of(const struct call *call)
{
    return (struct slice){call->id, sizeof call->id};
}

/* A reply that is shorter than it says would be made up from the one that is written behind it. */
static bool runs_into_next_reply(const struct slot *slot, struct slice bytes)
{
    const struct call *next = LIST_FIRST(&slot->offers, struct call, on_tray);
    return next && bytes.length && memmem(bytes.data, bytes.length, next->id, sizeof next->id);
}

static void on_reply(const struct http_reply_part *part, void *arg)
{
    struct slot *slot = arg;
    struct call *call = slot->call;
    if (part->head && slot->instance->pass && take_refusal(call, part->head))
        return;
    if (runs_into_next_reply(slot, part->bytes)) {
        fault(call, FAULT_BROKEN);
        fail(call, PROBLEM_CRASHED, "the function's reply is shorter than it says");
        return;
    }
    if (part->head)
        take_head(call, part->head);
    if (call->reports_failure) {
        take_failure_report(call, part);
        return;
    }

    if (call->request && call->lasting)
        lasting_send(call, part->bytes);
    else if (call->request)
        http_response_write(call->request, part->bytes);
    if (part->last && call->status == 101) {
        end_websocket(call);
    } else if (part->last) {
        /* The response leaves after this callback, so the instance gets its next call first. */
        if (call->request)
            http_response_end(take_ptr(&call->request));
        queue_finish(call);
    } else if (!call->request) {
        half_close(call);
    } else if (http_response_is_congested(call->request)) {
        wait_for_caller(call, part->bytes.length);
    }
}

/* The instance has ended, or its connection has and the executor knows of no reason. */
static void fail_as_broken(struct call *call)
{
    enum instance_end end = call->slot->instance->end;
    if (end == END_OUT_OF_MEMORY) {
        fail(call, PROBLEM_OUT_OF_MEMORY, OUT_OF_MEMORY);
    } else if (end == END_CRASHED) {
        fail(call, PROBLEM_CRASHED, "the function crashed during the call");
    } else if (call->status == 101) {
        http_upstream_close(call->slot->upstream);
        queue_finish(call);
    } else if (call->responding) {
        /* That is how a healthy runtime reports a stream that failed. */
        fail(call, PROBLEM_CRASHED, "the function's reply broke off");
    } else {
        fault(call, FAULT_BROKEN);
        fail(call, PROBLEM_CRASHED, "the function closed its connection without a reply");
    }
}

static bool is_still_on_tray(struct call *call)
{
    return !offers_close(call->slot) && call->slot->tray && !call->reports_failure &&
           tray_withdraw_current(call->slot->tray);
}

static void on_fault(enum http_upstream_fault kind, const char *reason, void *arg)
{
    struct slot *slot = arg;
    struct call *call = slot->call;
    if (kind == HTTP_UPSTREAM_CLOSED && !call->responding && is_still_on_tray(call))
        kind = HTTP_UPSTREAM_STALE;

    if (kind == HTTP_UPSTREAM_MALFORMED) {
        AUTO_FREE char *detail = xasprintf("the function's reply is not valid HTTP: %s", reason);
        fault(call, FAULT_BROKEN);
        fail(call, PROBLEM_CRASHED, detail);
    } else if (call->status == 101) {
        end_websocket(call);
    } else if (call->half_closed) {
        queue_finish(call); /* We asked it to close. */
    } else if (kind == HTTP_UPSTREAM_REFUSED && slot->instance->pass) {
        fault(call, FAULT_BROKEN);
        queue_retry_elsewhere(call, reason);
    } else if (kind != HTTP_UPSTREAM_CLOSED) {
        if (kind == HTTP_UPSTREAM_REFUSED)
            fault(call, FAULT_BROKEN);
        queue_retry(call, reason);
    } else if (slot->instance->end != END_NONE) {
        fail_as_broken(call);
    } else {
        await_verdict(call);
    }
}

static void on_drain(void *arg)
{
    struct slot *slot = arg;
    if (slot->call->request && !slot->call->awaits_continue)
        http_request_resume(slot->call->request);
}

/* A body that is streamed cannot be sent twice, so the pod first says whether it takes the call. */
static void address_pod(struct call *call, const char *pass)
{
    http_append_header(&call->head, SLICE(POD_HEADER_PASS), slice_of(pass));
    call->awaits_continue = call->streams_body && !call->body_ended;
    if (call->awaits_continue)
        http_append_header(&call->head, SLICE("expect"), SLICE("100-continue"));
}

/* Another attempt has another deadline, so the caller takes it off again. */
static void append_deadline(struct call *call, const struct instance *instance)
{
    int64_t deadline = clock_wall_ms() + instance->timeout_ms;
    call->overtime_ms = 0;
    if (call->caller_deadline && call->caller_deadline < deadline) {
        call->overtime_ms = MIN(deadline - call->caller_deadline, instance->timeout_ms);
        deadline = call->caller_deadline;
    }
    http_append_number_header(&call->head, SLICE("kaon-deadline"), deadline);
}

static void start_running(struct call *call)
{
    call->state = CALL_RUNNING;
    call->dispatched_us = clock_now_us();
    timer_start(call->deadline, call->slot->instance->timeout_ms - call->overtime_ms);
}

void relay_finish_head(struct call *call, const struct instance *instance)
{
    append_deadline(call, instance);
    http_upstream_frame(&call->head, (int64_t)call->body.length);
}

void relay_follow_offer(struct call *call)
{
    struct slot *slot = call->slot;
    start_running(call);
    if (http_upstream_is_connected(slot->upstream)) {
        http_upstream_await(slot->upstream);
        http_upstream_pair(slot->upstream, id_of(call));
        offers_open(slot);
    } else {
        await_verdict(call); /* The instance has taken it, and its reply is lost. */
    }
    if (slot->instance->end != END_NONE)
        relay_note_instance_end(call);
}

int relay_start(struct call *call, struct error *err)
{
    static const struct http_upstream_events events = {on_reply, on_fault, on_drain};
    static const struct http_upstream_events pod_events = {
        on_reply, on_fault, on_drain, on_continue, .doubts_resets = true, .takes_roomy_heads = true,
    };

    struct slot *slot = call->slot;
    const struct instance *instance = slot->instance;
    if (!slot->upstream)
        slot->upstream = http_upstream_new(call->router->role->loop,
                                           instance->pass ? &pod_events : &events, slot);

    AUTO_CLOSE int tray_fd = offers_prepare(slot);
    size_t unsent = call->head.length;
    append_deadline(call, instance);
    if (instance->pass)
        address_pod(call, instance->pass);
    int r = http_upstream_begin(slot->upstream, instance->address, buffer_slice(&call->head), err);
    call->head.length = unsent;
    if (r < 0)
        return r;

    start_running(call);
    if (!instance->pass) /* A pod's gate does it, and has refusals of its own. */
        http_upstream_pair(slot->upstream, id_of(call));
    if (tray_fd >= 0)
        http_upstream_enclose(slot->upstream, tray_fd);
    if (http_asks_for_websocket(call->request))
        http_upstream_ask_for_websocket(slot->upstream);
    http_upstream_body(slot->upstream,
                       call->structured ? (int64_t)call->body.length : call->request->body_length);
    http_upstream_write(slot->upstream, buffer_slice(&call->body));
    if (call->body_ended) {
        http_upstream_end(slot->upstream);
        offers_open(slot);
    }
    if (!call->awaits_continue)
        http_request_resume(call->request);
    return 0;
}

void relay_send_body(struct call *call, struct slice bytes)
{
    call->body_spent = true;
    if (call->lasting)
        lasting_note_input(call, bytes);
    http_upstream_write(call->slot->upstream, bytes);
    if (http_upstream_is_congested(call->slot->upstream))
        http_request_pause(call->request);
}

void relay_end_body(struct call *call)
{
    if (call->status == 101)
        half_close(call);
    else
        http_upstream_end(call->slot->upstream);
}

void relay_resume(struct call *call)
{
    http_upstream_resume(call->slot->upstream);
}

static bool client_is_slow(const struct call *call)
{
    if (!call->request || call->awaits_continue)
        return false;
    bool awaits_body = !call->body_ended && !http_upstream_is_congested(call->slot->upstream);
    return awaits_body || http_response_is_congested(call->request);
}

/* The instance has done nothing wrong, and keeps the rest of its own timeout. */
static void outlast_caller(struct call *call)
{
    call_answer_problem(call, PROBLEM_TIMEOUT, CALLER_DEADLINE_PASSED, NULL);
    relay_abandon(call);
    timer_start(call->deadline, call->overtime_ms);
    call->overtime_ms = 0;
}

void relay_time_out(struct call *call)
{
    const struct instance *instance = call->slot->instance;
    if (call->state == CALL_PUT_OFF) {
        queue_retry(call, REFUSED_BY_POD);
        return;
    }
    /* A pod that has vanished does not even refuse connections. */
    if (instance->end != END_NONE && http_upstream_is_connecting(call->slot->upstream)) {
        http_upstream_close(call->slot->upstream);
        queue_retry_elsewhere(call, "its pod has gone");
        return;
    }
    if (call->state == CALL_BROKEN || instance->end != END_NONE) {
        fail_as_broken(call);
        return;
    }
    if (call->lasting) {
        lasting_time_out(call);
        return;
    }
    if (call->overtime_ms) {
        outlast_caller(call);
        return;
    }

    struct quantity limit = duration_format(instance->timeout_ms);
    if (client_is_slow(call)) {
        AUTO_FREE char *detail =
            xasprintf("the caller was too slow for the function's timeout of %s", limit.text);
        call_log(call, detail);
        call_answer_problem(call, PROBLEM_SLOW_CLIENT, detail, NULL);
        relay_abandon(call);
        timer_start(call->deadline, WIND_DOWN_MS);
    } else {
        AUTO_FREE char *detail = xasprintf("the call timed out after %s", limit.text);
        fault(call, FAULT_TIMEOUT);
        fail(call, PROBLEM_TIMEOUT, detail);
    }
}

void relay_note_instance_end(struct call *call)
{
    /* A reply that has begun is read as far as it goes. */
    if (call->state == CALL_BROKEN)
        timer_start(call->deadline, 0);
    else if (!call->responding)
        timer_start(call->deadline, LAST_WORDS_MS);
    else if (call->lasting)
        timer_start(call->deadline, VERDICT_MS);
}
