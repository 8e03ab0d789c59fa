/* eviction.h: what to give up when memory is short. Frozen containers go first, then the pools,
 * then idle instances, and last the instances of a workload that has far more than the one that
 * asks. */
#pragma once

#include "executor/ledger.h"

/* Sets evictions going until, once they are done, bytes more will fit. asker may be NULL. */
void eviction_make_room(struct ledger *ledger, int64_t bytes, const struct workload *asker);

/* The same at the cost of frozen containers only, which it also keeps to maxFrozen. */
void eviction_trim_frozen(struct ledger *ledger, int64_t bytes);

/* What keeping a container is worth for each byte that it takes: the time that it saves the next
 * call, by how likely that call is to come soon. The least worth goes first. */
static inline double eviction_worth(int64_t load_us, int64_t bytes, int64_t frozen_for_ms)
{
    /* These keep a figure that is nearly zero, and so mostly noise, from deciding. */
    const double least_load_us = 10000;
    const double least_bytes = 1 << 20;
    const double least_age_ms = 1000;

    return ((double)load_us + least_load_us) / ((double)bytes + least_bytes) /
           ((double)frozen_for_ms + least_age_ms);
}

/* Ends the frozen container that is worth least, but none of spared's. False if there is none. */
bool eviction_evict_frozen(struct ledger *ledger, const struct workload *spared);
