#include "executor/budget.h"

#include "base/clock.h"
#include "executor/cell.h"
#include "executor/eviction.h"
#include "executor/function.h"
#include "executor/turns.h"
#include "executor/workload.h"

enum {
    WAITING_TICK_MS = 25, /* while a start is held back */
    WAKE_AT_ONCE = 16,
    POOL_SHARE = 20, /* a twentieth of the budget */
};

struct budget {
    struct ledger *ledger;
    struct turns turns;
    struct list starved; /* workloads that wait for memory, least recently refused first */
    struct timer *timer;
};

static struct budget *budget_of(const struct workload *workload)
{
    return workload->executor->budget;
}

static void wake(struct budget *budget)
{
    int woken = 0;
    LIST_FOR_EACH(workload, &budget->starved, struct workload, budget.starved) {
        if (woken++ == WAKE_AT_ONCE)
            break;
        workload_touch(workload);
    }
    turns_wake_next(&budget->turns);
}

static void tick(void *arg)
{
    struct budget *budget = arg;
    turns_end_overdue(&budget->turns);
    int64_t next_ms = ledger_measure_due(budget->ledger);
    eviction_make_room(budget->ledger, 0, NULL);
    wake(budget);

    if (budget->starved.length || turns_anyone_waits(&budget->turns))
        next_ms = WAITING_TICK_MS;
    if (next_ms)
        timer_start_by(budget->timer, next_ms);
}

struct budget *budget_new(struct executor *executor)
{
    struct budget *budget = xcalloc(1, sizeof *budget);
    budget->ledger = executor->ledger;
    budget->timer = timer_new(executor->role->loop, tick, budget);
    return budget;
}

static bool is_load(enum budget_start start)
{
    return start == BUDGET_LOAD || start == BUDGET_BACKGROUND_LOAD;
}

static int64_t expected_bytes(const struct workload *workload, enum budget_start start)
{
    if (start == BUDGET_THAW)
        return MAX(workload->budget.instance_bytes - workload->standby->budget.bytes, 0);
    return start == BUDGET_FORK ? ledger_expected_fork(workload) : ledger_expected_load(workload);
}

/* Until a load or an instance has shown its size, each is taken to need all of its limit. One is
 * always let through, to find out. */
static bool is_guessing_too_much(struct workload *workload, enum budget_start start, int64_t live)
{
    const struct budget *budget = budget_of(workload);
    const struct ledger *ledger = budget->ledger;
    int64_t reclaimable = ledger->limit - (ledger->used - ledger->frozen_bytes);

    if (is_load(start) && workload->budget.cell_bytes == 0) {
        int64_t at_stake = 0;
        LIST_FOR_EACH(cell, &budget->turns.loading, struct cell, budget.loading)
            at_stake += cell->workload->budget.cell_bytes ? 0 : cell->workload->revision.memory;
        if (at_stake > 0 && at_stake + workload->revision.memory > reclaimable)
            return true;
    }
    if (live == 0 || workload->scaler.waiting == 0 ||
        (live + 1) * workload->revision.memory <= reclaimable)
        return false;
    if (clock_now_ms() - workload->budget.measured_at >= WAITING_TICK_MS)
        ledger_measure(workload);
    return workload->budget.instance_bytes == 0;
}

/* What a successor's load will free: the containers of the code or the recipe that it replaces. */
static int64_t predecessor_bytes(const struct workload *successor)
{
    const struct function *function = successor->function;
    /* A canary runs beside the old revision. */
    bool is_on_trial =
        function_is_trying(function, successor->revision.number) && !function->canary;
    int64_t bytes = 0;
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node) {
        bool is_replaced = is_on_trial && workload->revision.number == function->serving_revision;
        if (!is_replaced && workload != successor)
            continue;
        LIST_FOR_EACH(cell, &workload->cells, struct cell, node)
            if (cell->instance_count > 0 && (is_replaced || cell_is_stale(cell)))
                bytes += cell->budget.bytes;
        LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
            if (is_replaced || cell_is_stale(instance->cell))
                bytes += instance->bytes;
    }
    return bytes;
}

static bool someone_is_needier(const struct workload *asker, int64_t live)
{
    if (live == 0)
        return false;
    LIST_FOR_EACH(workload, &budget_of(asker)->starved, struct workload, budget.starved)
        if (workload->budget.lacks_room && workload_live_count(workload) < live)
            return true;
    return false;
}

/* Something must be able to run and finish, even if it is larger than the whole budget. And a
 * loaded standby that may not serve would only hold its memory while it waits for more. */
static bool must_run_anyway(const struct workload *workload, enum budget_start start)
{
    const struct executor *executor = workload->executor;
    if (executor->cell_count == (workload->standby ? 1 : 0))
        return true;
    return !is_load(start) && workload->standby && !ledger_is_frozen(workload->standby) &&
           executor->ledger->leaving == 0;
}

static bool has_memory_for(struct workload *workload, enum budget_start start)
{
    struct ledger *ledger = workload->executor->ledger;
    int64_t live = workload_live_count(workload);
    workload->budget.lacks_room = false;
    if (is_guessing_too_much(workload, start, live))
        return false;

    int64_t credit = is_load(start) ? predecessor_bytes(workload) : 0;
    workload->budget.lacks_room = credit == 0 && someone_is_needier(workload, live);
    if (workload->budget.lacks_room)
        return false;

    int64_t bytes = expected_bytes(workload, start) - credit;
    eviction_make_room(ledger, bytes, workload);
    bool fits = ledger_in_use(ledger) + bytes <= ledger->limit;
    workload->budget.lacks_room = !fits && !(live == 0 && must_run_anyway(workload, start));
    return !workload->budget.lacks_room;
}

bool budget_admit(struct workload *workload, enum budget_start start)
{
    struct budget *budget = budget_of(workload);
    if (workload->budget.wanted_since_us == 0)
        workload->budget.wanted_since_us = clock_now_us();

    bool is_admitted = has_memory_for(workload, start);
    if (is_admitted)
        list_remove(&workload->budget.starved);
    else
        list_append(&budget->starved, &workload->budget.starved);

    if (is_admitted && is_load(start))
        is_admitted = turns_ask(&budget->turns, workload, start == BUDGET_BACKGROUND_LOAD);
    else
        list_remove(&workload->budget.queued);

    workload->budget.was_refused = !is_admitted;
    if (!is_admitted)
        timer_start_by(budget->timer, WAITING_TICK_MS);
    return is_admitted;
}

void budget_withdraw(struct workload *workload)
{
    bool was_queued = workload->budget.queued.owner != NULL;
    workload->budget.wanted_since_us = 0;
    list_remove(&workload->budget.starved);
    list_remove(&workload->budget.queued);
    if (was_queued)
        turns_wake_next(&budget_of(workload)->turns);
}

void budget_withdraw_unless_refused(struct workload *workload)
{
    if (!workload->budget.was_refused)
        budget_withdraw(workload);
    workload->budget.was_refused = false;
}

int64_t budget_wanted_since(const struct workload *workload)
{
    return workload->budget.wanted_since_us ? workload->budget.wanted_since_us : clock_now_us();
}

bool budget_is_starved(const struct workload *workload)
{
    return workload->budget.starved.owner && workload->budget.lacks_room;
}

/* Pools serve every function, so while they are small they may displace what is frozen. */
bool budget_make_room_for_pool(struct budget *budget, int64_t bytes)
{
    struct ledger *ledger = budget->ledger;
    if (budget->starved.length)
        return false;
    int64_t with_slack = 2 * MAX(bytes, LEDGER_GUESSED_CELL_BYTES);
    int64_t pools = ledger_in_use(ledger) - ledger->used;
    if (pools + with_slack <= ledger->limit / POOL_SHARE)
        eviction_trim_frozen(ledger, with_slack);
    return ledger_in_use(ledger) + with_slack <= ledger->limit;
}

void budget_add_cell(struct cell *cell)
{
    struct budget *budget = budget_of(cell->workload);
    ledger_add_cell(cell);
    if (!cell->is_loaded)
        list_append(&budget->turns.loading, &cell->budget.loading);
    timer_start_by(budget->timer, LEDGER_PERIOD_MS);
}

void budget_end_load(struct cell *cell)
{
    list_remove(&cell->budget.loading);
    if (cell->workload->budget.cell_bytes == 0)
        ledger_weigh_cell(cell);
    wake(budget_of(cell->workload));
}

void budget_add_frozen(struct cell *cell)
{
    ledger_add_frozen(cell);
    eviction_trim_frozen(cell->workload->executor->ledger, 0);
}

void budget_weigh_frozen(struct cell *cell)
{
    if (!ledger_is_frozen(cell))
        return;
    ledger_weigh_cell(cell);
    eviction_trim_frozen(cell->workload->executor->ledger, 0);
}

void budget_mark_leaving(struct cell *cell)
{
    list_remove(&cell->budget.loading);
    ledger_mark_leaving(cell);
}

void budget_remove_cell(struct cell *cell)
{
    list_remove(&cell->budget.loading);
    ledger_remove_cell(cell);
    wake(budget_of(cell->workload));
}

void budget_add_instance(struct instance *instance)
{
    ledger_add_instance(instance);
    timer_start_by(budget_of(instance->cell->workload)->timer, LEDGER_PERIOD_MS);
}

void budget_remove_instance(struct instance *instance)
{
    ledger_remove_instance(instance);
    wake(budget_of(instance->cell->workload));
}
