#include "router/offers.h"

#include "http/onward.h"
#include "http/tray.h"
#include "http/upstream.h"
#include "router/queue.h"
#include "router/relay.h"

enum {
    WORK_AHEAD_US = 1000, /* how much work a tray holds */
    CALLS_IN_AVERAGE = 32,
};

void offers_note_duration(struct target *target, int64_t duration_us)
{
    int64_t sample = CLAMP(duration_us, 1, OFFER_MS * 1000);
    if (target->recent_calls_us == 0)
        target->recent_calls_us = sample * CALLS_IN_AVERAGE;
    else
        target->recent_calls_us += sample - target->recent_calls_us / CALLS_IN_AVERAGE;
}

static size_t offers_wanted(const struct target *target)
{
    int64_t recent_us = target->recent_calls_us;
    return recent_us ? (size_t)((int64_t)WORK_AHEAD_US * CALLS_IN_AVERAGE / recent_us) : 0;
}

/* Replies that follow each other without a pause can only be told apart by their names. */
static bool would_use_tray(const struct slot *slot)
{
    const struct instance *instance = slot->instance;
    bool others_wait = instance->target->queue.length > 1;
    return others_wait && offers_wanted(instance->target) > 0 && !instance->pass &&
           !instance->takes_no_tray && http_upstream_names_requests(slot->upstream);
}

int offers_prepare(struct slot *slot)
{
    struct instance *instance = slot->instance;
    bool is_kept = http_upstream_is_kept(slot->upstream);
    if (slot->tray && is_kept && tray_is_accepted(slot->tray)) {
        tray_advance(slot->tray);
        return -1;
    }
    instance->takes_no_tray |= slot->tray && is_kept;
    tray_free(take_ptr(&slot->tray));

    int fd = -1;
    if (is_kept && would_use_tray(slot))
        slot->tray = tray_create(&fd);
    return fd;
}

void offers_open(struct slot *slot)
{
    if (slot->tray && tray_is_accepted(slot->tray))
        list_append(&slot->instance->target->open_slots, &slot->open);
}

static bool may_stay(const struct slot *slot)
{
    return instance_takes_calls(slot->instance) && slot->instance->owed == 0;
}

static bool has_room(const struct slot *slot, int64_t now_us)
{
    return slot->offers.length < offers_wanted(slot->instance->target) && may_stay(slot) &&
           now_us - slot->call->dispatched_us < OFFER_MS * 1000 &&
           http_upstream_expects_to_keep(slot->upstream);
}

static bool is_plain(const struct call *call)
{
    return !call->streams_body && call->body_ended && call->body.length < TRAY_MAX_REQUEST &&
           !slice_equal(call->request->method, SLICE("HEAD")) &&
           !http_asks_for_websocket(call->request);
}

/* Slots take turns, and one that cannot take an offer waits for its next call. */
static struct slot *find_tray(struct call *call)
{
    struct list *open_slots = &call->target->open_slots;
    int64_t now_us = clock_now_us();
    for (struct slot *slot; (slot = LIST_FIRST(open_slots, struct slot, open));) {
        list_remove(&slot->open);
        if (!has_room(slot, now_us))
            continue;
        size_t unsent = call->head.length;
        relay_finish_head(call, slot->instance);
        struct slice head = buffer_slice(&call->head), body = buffer_slice(&call->body);
        call->head.length = unsent;
        if (head.length + body.length > TRAY_MAX_REQUEST)
            return NULL;
        if (tray_offer(slot->tray, head, body))
            return slot;
    }
    return NULL;
}

bool offers_make(struct call *call)
{
    struct target *target = call->target;
    struct slot *slot = target->open_slots.first && is_plain(call) ? find_tray(call) : NULL;
    if (!slot)
        return false;
    call->state = CALL_OFFERED;
    call->offered_to = slot;
    list_append(&slot->offers, &call->on_tray);
    list_append(&target->offers, &call->in_line);
    list_append(&target->open_slots, &slot->open);
    timer_start(call->deadline, OFFER_MS);
    return true;
}

static void leave_tray(struct call *call)
{
    call->offered_to = NULL;
    list_remove(&call->on_tray);
    list_remove(&call->in_line);
}

void offers_withdraw(struct slot *slot)
{
    if (slot->offers.length == 0)
        return;
    tray_withdraw(slot->tray);
    while (slot->offers.length > tray_count_offers(slot->tray)) {
        struct call *call = LIST_ITEM(slot->offers.last, struct call, on_tray);
        leave_tray(call);
        queue_put_back(call);
    }
    LIST_FOR_EACH(taken, &slot->offers, struct call, on_tray)
        list_remove(&taken->in_line);
}

void offers_withdraw_all(struct target *target)
{
    while (target->offers.first)
        offers_withdraw(LIST_FIRST(&target->offers, struct call, in_line)->offered_to);
}

bool offers_close(struct slot *slot)
{
    list_remove(&slot->open);
    offers_withdraw(slot);
    return slot->offers.length > 0;
}

struct call *offers_take_next(struct slot *slot)
{
    list_remove(&slot->open);
    if (slot->offers.first && !(may_stay(slot) && http_upstream_is_connected(slot->upstream)))
        offers_withdraw(slot);
    struct call *next = LIST_FIRST(&slot->offers, struct call, on_tray);
    if (next) {
        leave_tray(next);
        tray_advance(slot->tray);
    }
    return next;
}
