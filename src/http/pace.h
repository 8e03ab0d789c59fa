/* pace.h: the deadline of a peer that must keep up a least rate.
 *
 * A wait starts with the whole of our patience. Each byte buys back the time that it would take at
 * the least rate, but never more than the whole: a fast start does not pay for a long trickle. */
#pragma once

#include "base/macros.h"

struct pace_rule {
    int64_t patience_ms;
    int64_t least_rate; /* bytes a second; with 0, any byte buys back the whole */
};

/* All zeros is a peer that is not being waited for. */
struct pace {
    int64_t due_us;
};

/* Begins a wait, unless one is on. Returns the milliseconds that are left of it. */
static inline int64_t pace_wait(struct pace *pace, struct pace_rule rule, uint64_t now_ms)
{
    if (!pace->due_us)
        pace->due_us = ((int64_t)now_ms + rule.patience_ms) * 1000;
    return pace->due_us / 1000 - (int64_t)now_ms;
}

static inline void pace_credit(struct pace *pace, struct pace_rule rule, uint64_t now_ms,
                               size_t bytes)
{
    if (!pace->due_us || !bytes)
        return;
    int64_t whole = ((int64_t)now_ms + rule.patience_ms) * 1000;
    int64_t bought = rule.least_rate ? (int64_t)bytes * 1000000 / rule.least_rate : whole;
    pace->due_us = MIN(pace->due_us + bought, whole);
}

static inline void pace_stop(struct pace *pace)
{
    pace->due_us = 0;
}
