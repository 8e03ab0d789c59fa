#include "executor/turns.h"

#include "base/clock.h"
#include "executor/ledger.h"
#include "executor/workload.h"

enum { LOADS_PER_CPU = 2, LONGEST_TURN_US = 250000, SHORTEST_LOOK_US = 12000 };

bool turns_ask(struct turns *turns, struct workload *workload, bool in_background)
{
    struct list *queue = in_background ? &turns->queued_in_background : &turns->queued;
    struct list_node *node = &workload->budget.queued;
    if (node->owner != queue)
        list_append(queue, node);

    int64_t most = workload->executor->cpus * (in_background ? 1 : LOADS_PER_CPU);
    bool is_next = queue->first == node && (!in_background || turns->queued.length == 0);
    if (!is_next || (int64_t)turns->loading.length >= most)
        return false;
    list_remove(node);
    turns_wake_next(turns);
    return true;
}

void turns_wake_next(const struct turns *turns)
{
    const struct list *queue = turns->queued.length ? &turns->queued : &turns->queued_in_background;
    if (queue->length)
        workload_touch(LIST_FIRST(queue, struct workload, budget.queued));
}

/* Such a load waits for the network or a timer, and keeps no CPU from the next. */
static bool is_asleep(struct cell *cell, int64_t now_us)
{
    int64_t elapsed = now_us - MAX(cell->budget.looked_at_us, cell->started_at_us);
    if (elapsed < SHORTEST_LOOK_US)
        return false;
    int64_t before = cell->budget.cpu_demand_us;
    struct cpu_demand demand = cell->workload->executor->ops->cpu_demand(cell->container, 0);
    cell->budget.cpu_demand_us = demand.us;
    cell->budget.looked_at_us = now_us;
    return before > 0 && demand.us == before && !demand.runnable;
}

void turns_end_overdue(struct turns *turns)
{
    int64_t now = clock_now_us();
    LIST_FOR_EACH(cell, &turns->loading, struct cell, budget.loading) {
        if (now - cell->started_at_us >= LONGEST_TURN_US || is_asleep(cell, now)) {
            list_remove(&cell->budget.loading);
            ledger_weigh_cell(cell);
        }
    }
}
