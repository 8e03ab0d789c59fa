#include "router/split.h"

#include "base/random.h"
#include "base/text.h"
#include "model/canary.h"
#include "model/tally.h"
#include "router/call.h"

struct split *split_read(const json_t *function)
{
    struct canary_status status = canary_status_read(function);
    if (status.phase != CANARY_RUNNING)
        return NULL;
    struct split *split = xmalloc(sizeof *split);
    *split = (struct split){
        .revision = status.revision,
        .weight = CLAMP(status.weight, 0, CANARY_WHOLE),
    };
    random_fill(split->dice, sizeof split->dice);
    return split;
}

bool split_equal(const struct split *a, const struct split *b)
{
    return a && b ? a->revision == b->revision && a->weight == b->weight : a == b;
}

enum split_side split_take_turn(struct split *split)
{
    if (split->calls_left == 0) {
        split->calls_left = CANARY_WHOLE;
        split->turns_left = split->weight;
    }
    if (nrand48(split->dice) % split->calls_left-- >= split->turns_left)
        return SIDE_STABLE;
    split->turns_left--;
    return SIDE_CANARY;
}

/* 0 unless a trigger is delivering it. */
static int64_t attempt_of(const struct call *call)
{
    int64_t attempt = 0;
    if (call->authenticated)
        text_parse_number(http_request_header(call->request, SLICE("kaon-attempt")), &attempt);
    return attempt;
}

void split_assign(struct call *call)
{
    struct split *split = call->function->split;
    int64_t attempt = attempt_of(call);
    call->is_event = attempt > 0;
    /* A retry goes to the revision that is known to work, so that no canary can use up an event's
     * attempts. Nor is it counted, or one bad event would weigh on that revision many times. */
    if (attempt <= 1)
        call->side = split_take_turn(split);

    int64_t canarys = call->lag / CANARY_WHOLE * split->weight +
                      call->lag % CANARY_WHOLE * split->weight / CANARY_WHOLE;
    call->lag = call->side == SIDE_CANARY ? canarys : call->lag - canarys;
}

/* A trigger takes only 2xx for success. For other callers a 4xx is their own doing. */
static bool has_failed(const struct call *call)
{
    return call->error || call->status >= (call->is_event ? 300 : 500);
}

void split_record(const struct call *call, int64_t ended_us)
{
    if (!call->target || !call->status)
        return;
    struct load *load = &call->target->load;
    if (!load->tally)
        load->tally = xcalloc(1, sizeof *load->tally);
    tally_count(load->tally, has_failed(call));
    if (call->slot && !call->is_lasting)
        tally_time(load->tally, ended_us - call->dispatched_us);
}
