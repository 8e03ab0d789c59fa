#include "router/outcome.h"

#include "router/figures.h"
#include "router/offers.h"
#include "router/spans.h"

static void add_to_load(const struct call *call, int64_t ended_us)
{
    struct load *load = &call->target->load;
    load->calls++;
    load->busy_us += ended_us - call->dispatched_us;
    load->wait_us += call->dispatched_us - call->queued_us;
    offers_note_duration(call->target, ended_us - call->dispatched_us);
}

void outcome_record(struct call *call)
{
    int64_t ended_us = clock_now_us();
    if (call->slot && !call->is_lasting)
        add_to_load(call, ended_us);
    if (call->spans)
        spans_end(call, ended_us);
    if (call->side != SIDE_NEITHER)
        split_record(call, ended_us);
    figures_count_call(call, ended_us);
}
