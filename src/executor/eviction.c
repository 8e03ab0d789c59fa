#include "executor/eviction.h"

#include "base/clock.h"
#include "executor/cell.h"
#include "executor/history.h"
#include "executor/workload.h"

enum {
    IDLE_DRAIN_MS = 100, /* ample for an idle instance to be recalled and ended */
    DECISION_KIND = -1,  /* none of the autoscaler's */
};

bool eviction_evict_frozen(struct ledger *ledger, const struct workload *spared)
{
    int64_t now = clock_now_ms();
    struct cell *victim = NULL;
    double least = 0;
    LIST_FOR_EACH(cell, &ledger->frozen, struct cell, budget.frozen) {
        double worth =
            eviction_worth(cell->load_us, cell->budget.bytes, now - cell->budget.frozen_at);
        if (cell->workload != spared && (!victim || worth < least)) {
            victim = cell;
            least = worth;
        }
    }
    if (victim)
        cell_stop(victim);
    return victim != NULL;
}

/* The workload with the most instances that it does not need. */
static struct workload *idlest(const struct ledger *ledger)
{
    struct workload *found = NULL;
    int64_t most = 0;
    LIST_FOR_EACH(workload, &ledger->active, struct workload, budget.active) {
        int64_t idle =
            workload_live_count(workload) - MAX(workload_scale(workload).min, workload->needed);
        if (idle > most) {
            found = workload;
            most = idle;
        }
    }
    return found;
}

/* The workload with the most instances, if that is more than share and than its minimum. */
static struct workload *largest(const struct ledger *ledger, int64_t share)
{
    struct workload *found = NULL;
    LIST_FOR_EACH(workload, &ledger->active, struct workload, budget.active) {
        int64_t live = workload_live_count(workload);
        if (live > MAX(share, workload_scale(workload).min)) {
            found = workload;
            share = live;
        }
    }
    return found;
}

/* The memory of the instances that have been evicted since then, and are still there. */
static int64_t draining_bytes(const struct ledger *ledger, int64_t since)
{
    int64_t bytes = 0;
    LIST_FOR_EACH(workload, &ledger->active, struct workload, budget.active)
        LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
            if (instance->evicted_at > since && !instance->cell->is_stopping)
                bytes += ledger_charge_of(instance);
    return bytes;
}

static bool evict_instance_of(struct workload *donor)
{
    if (!donor)
        return false;
    int64_t live = workload_live_count(donor);
    history_add_decision(donor, live, live - 1, DECISION_KIND, "the memory budget is full");

    struct instance *instance = workload_newest_live(donor);
    instance->evicted_at = clock_now_ms();
    instance_condemn(instance);
    return true;
}

static int64_t shortfall(const struct ledger *ledger, int64_t bytes)
{
    return ledger_in_use(ledger) - ledger->leaving + bytes - ledger->limit;
}

void eviction_make_room(struct ledger *ledger, int64_t bytes, const struct workload *asker)
{
    const struct executor *executor = ledger->executor;
    while (shortfall(ledger, bytes) > 0)
        if (!eviction_evict_frozen(ledger, asker) && !executor->ops->shrink_pools(executor->driver))
            break;
    if (shortfall(ledger, bytes) <= 0)
        return;

    /* Only a router knows which instance is idle. One that is slow to go was not: try another. */
    int64_t lately = clock_now_ms() - IDLE_DRAIN_MS;
    while (shortfall(ledger, bytes) > draining_bytes(ledger, lately) &&
           evict_instance_of(idlest(ledger)))
        continue;

    int64_t share = asker ? workload_live_count(asker) + 1 : 1;
    while (shortfall(ledger, bytes) > draining_bytes(ledger, 0) &&
           evict_instance_of(largest(ledger, share)))
        continue;
}

void eviction_trim_frozen(struct ledger *ledger, int64_t bytes)
{
    int64_t most = ledger->executor->role->settings.max_frozen;
    while (((int64_t)ledger->frozen.length > most || shortfall(ledger, bytes) > 0) &&
           eviction_evict_frozen(ledger, NULL))
        continue;
}
