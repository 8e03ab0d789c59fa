#include "triggers/delivery/lane.h"

#include "base/backoff.h"
#include "base/timer.h"
#include "base/units.h"
#include "triggers/delivery/binding.h"
#include "triggers/delivery/inlet.h"
#include "triggers/delivery/job.h"
#include "triggers/delivery/status.h"

enum {
    MOST_BYTES = 16 * MIB,
    LARGEST_BATCH = 4 * MIB,
    FIRST_HOLD_MS = 20,
    LONGEST_HOLD_MS = 1000,
};

struct strand {
    char *order;
    struct list waiting;
    size_t taken;
    struct list_node ready;
    bool was_full;
};

static int64_t now_of(const struct lane *lane)
{
    return (int64_t)uv_now(lane->binding->hub->program->loop);
}

static size_t length_of(const struct strand *strand)
{
    return strand->waiting.length + strand->taken;
}

/* Strands take turns, so a busy partition cannot starve another. */
static void review_strand(struct lane *lane, struct strand *strand)
{
    bool may_go = strand->waiting.length && (!*strand->order || !strand->taken);
    if (!may_go)
        list_remove(&strand->ready);
    else if (!strand->ready.owner)
        list_append(&lane->ready, &strand->ready);
}

void lane_add(struct lane *lane, struct parcel *parcel)
{
    const char *order = parcel->message.order ?: "";
    struct strand *strand = map_get(&lane->strands, slice_of(order));
    if (!strand) {
        strand = xcalloc(1, sizeof *strand);
        strand->order = xstrdup(order);
        map_put(&lane->strands, slice_of(order), strand);
    }

    parcel->lane = lane;
    parcel->strand = strand;
    parcel->size = event_size(&parcel->message.event);
    parcel->arrived_at = now_of(lane);
    lane->parcel_count++;
    lane->bytes += parcel->size;
    list_append(&strand->waiting, &parcel->place);
    review_strand(lane, strand);
    status_touch(lane->binding->status);
    lane_poke(lane);
}

bool lane_has_room(struct lane *lane, const char *order)
{
    struct strand *strand = map_get(&lane->strands, slice_of(order ?: ""));
    if (!strand)
        return true;
    if (length_of(strand) >= trigger_window(&lane->binding->policy) || lane->bytes >= MOST_BYTES)
        strand->was_full = true;
    return !strand->was_full;
}

/* Not before half is free, so that a source can fetch many at a time. */
static void offer_room(struct lane *lane, struct strand *strand)
{
    size_t length = length_of(strand);
    bool half_free =
        length <= trigger_window(&lane->binding->policy) / 2 && lane->bytes <= MOST_BYTES / 2;
    if (!strand->was_full || (length && !half_free))
        return;
    strand->was_full = false;
    if (lane->inlet)
        inlet_offer_room(lane->inlet);
}

void lane_remove(struct parcel *parcel)
{
    struct lane *lane = take_ptr(&parcel->lane);
    struct strand *strand = take_ptr(&parcel->strand);
    list_remove(&parcel->place);
    if (parcel->taken)
        strand->taken--;
    lane->parcel_count--;
    lane->bytes -= parcel->size;

    review_strand(lane, strand);
    offer_room(lane, strand);
    if (!length_of(strand)) {
        map_remove(&lane->strands, slice_of(strand->order));
        free(strand->order);
        free(strand);
    }

    status_touch(lane->binding->status);
    if (lane->parcel_count)
        lane_poke(lane);
    else if (!lane->wanted)
        binding_review(lane->binding);
}

void lane_give_back(struct parcel *parcel)
{
    lane_remove(parcel);
    parcel->origin->give_back(parcel);
}

void lane_recall(struct parcel *parcel)
{
    parcel->recalled = true;
    if (!parcel->lane)
        return;
    parcel->lane->has_recalls = true;
    lane_poke(parcel->lane);
}

static void give_back_recalled(struct lane *lane)
{
    lane->has_recalls = false;
    job_drop_recalled(lane);
    MAP_FOR_EACH(entry, &lane->strands) {
        struct strand *strand = entry->value;
        FOR_EACH_PARCEL(parcel, &strand->waiting)
            if (parcel->recalled)
                lane_give_back(parcel);
    }
}

/* When the parcels that may go should: at once if they fill a batch. */
static int64_t batch_due_at(const struct lane *lane, size_t size)
{
    size_t count = 0;
    int64_t oldest = INT64_MAX;
    LIST_FOR_EACH(strand, &lane->ready, struct strand, ready) {
        count += strand->waiting.length;
        if (count >= size || strand->was_full)
            return 0;
        oldest = MIN(oldest, FIRST_PARCEL(&strand->waiting)->arrived_at);
    }
    return oldest + lane->binding->policy.batch_wait_ms;
}

static void take_batch(struct lane *lane, size_t size, struct list *batch)
{
    size_t bytes = 0;
    bool full = false;
    while (!full && lane->ready.length) {
        struct strand *strand = LIST_FIRST(&lane->ready, struct strand, ready);
        FOR_EACH_PARCEL(parcel, &strand->waiting) {
            bytes += parcel->size;
            full = batch->length == size || (batch->length && bytes > LARGEST_BATCH);
            if (full)
                break;
            parcel->taken = true;
            strand->taken++;
            list_append(batch, &parcel->place);
        }
        full |= batch->length == size;
        list_remove(&strand->ready);
        review_strand(lane, strand);
    }
}

/* False if there is nothing to start yet. */
static bool start_new_job(struct lane *lane)
{
    if (!lane->ready.length)
        return false;
    size_t size = lane->hands_over ? 1 : (size_t)MAX(lane->binding->policy.batch_size, 1);
    int64_t wait = batch_due_at(lane, size) - now_of(lane);
    if (wait > 0) {
        timer_start_by(lane->pump, wait);
        return false;
    }

    struct list batch = {0};
    take_batch(lane, size, &batch);
    job_start(lane, &batch);
    return true;
}

/* Starts whatever may start: now, or soon. */
static void pump(struct lane *lane)
{
    if (lane->has_recalls)
        give_back_recalled(lane);
    if (!binding_may_deliver(lane->binding))
        return;
    int64_t hold = lane->held_until - now_of(lane);
    if (hold > 0) {
        timer_start_by(lane->pump, hold);
        return;
    }

    while (lane->running_jobs < lane->binding->policy.concurrency && !lane->has_recalls) {
        if (lane->due.length)
            job_repeat_first(lane);
        else if (!start_new_job(lane))
            return;
    }
}

static void on_pump(void *arg)
{
    pump(arg);
}

void lane_poke(struct lane *lane)
{
    timer_start_by(lane->pump, 0);
}

void lane_set_obstacle(struct lane *lane, const char *obstacle)
{
    if (!obstacle && !lane->obstacle)
        return;
    replace_string(&lane->obstacle, obstacle);
    status_touch(lane->binding->status);

    int64_t now = now_of(lane);
    if (!obstacle)
        lane->held_until = lane->refusals = 0;
    else if (lane->held_until <= now)
        lane->held_until = now + backoff_delay(FIRST_HOLD_MS, LONGEST_HOLD_MS, ++lane->refusals);
}

const char *lane_target(const struct lane *lane, const char *event_id)
{
    const struct binding *binding = lane->binding;
    return binding->function ?: trigger_target(binding->trigger, lane->name, event_id);
}

int64_t lane_lag(const struct lane *lane)
{
    int64_t at_origins = lane->queued + (lane->inlet ? inlet_lag(lane->inlet) : 0);
    return MAX(at_origins, (int64_t)lane->parcel_count);
}

struct lane *lane_get(struct binding *binding, const char *name)
{
    struct lane *lane = map_get(&binding->lanes, slice_of(name));
    if (lane)
        return lane;
    lane = xcalloc(1, sizeof *lane);
    lane->binding = binding;
    lane->name = xstrdup(name);
    lane->hands_over = strcmp(name, LANE_OF_HAND_OVER) == 0;
    lane->pump = timer_new(binding->hub->program->loop, on_pump, lane);
    map_put(&binding->lanes, slice_of(name), lane);
    return lane;
}

void lane_free(struct lane *lane)
{
    map_remove(&lane->binding->lanes, slice_of(lane->name));
    map_release(&lane->strands);
    timer_free(lane->pump);
    free(lane->obstacle);
    free(lane->name);
    free(lane);
}
