#include "executor/budget.h"

#include "base/clock.h"
#include "executor/cell.h"
#include "executor/eviction.h"
#include "executor/function.h"
#include "executor/history.h"
#include "executor/workload.h"

enum {
    TICK_MS = 250,
    WAITING_TICK_MS = 25,     /* while a start is held back */
    MEASURE_QUIET_MS = 10000, /* between looks at a workload that gets no calls */
    GROWN_AFTER_US = 50000,   /* an instance this old shows what the next will take */
    LOAD_TURN_US = 250000,    /* after which a slow load no longer holds up the rest */
    IDLE_DRAIN_MS = 100,      /* ample for an idle instance to be recalled and ended */
    LOADS_PER_CPU = 2,
    WAKE_AT_ONCE = 16,
    DECISION_KIND = -1,
};

/* Guesses, for a workload that has not been seen to run. */
#define GUESSED_CELL_BYTES (8 * MIB)
#define GUESSED_FORK_BYTES (2 * MIB)

/* Less growth than this between two looks is none. */
#define STEADY_BYTES (256 * KIB)

struct budget {
    struct executor *executor;
    int64_t limit;
    int64_t used;    /* by cells and forks; the pools come on top */
    int64_t leaving; /* the part of that which has been told to go */
    int64_t frozen_bytes;

    struct list frozen;                       /* cells */
    struct list loading;                      /* cells, oldest first */
    struct list active;                       /* workloads with instances or loads */
    struct list starved;                      /* workloads that wait for memory */
    struct list queued, queued_in_background; /* workloads that wait for a turn to load */
    struct timer *timer;
};

static struct budget *budget_of(const struct workload *workload)
{
    return workload->executor->budget;
}

static int64_t in_use(const struct budget *budget)
{
    return budget->used + budget->executor->ops->pool_memory(budget->executor->driver);
}

static void charge_cell(struct cell *cell, int64_t bytes)
{
    struct budget *budget = budget_of(cell->workload);
    int64_t change = bytes - cell->budget.bytes;
    cell->budget.bytes = bytes;
    budget->used += change;
    budget->leaving += cell->budget.is_leaving ? change : 0;
    budget->frozen_bytes += budget_is_frozen(cell) ? change : 0;
}

static void charge_fork(struct instance *instance, int64_t bytes)
{
    budget_of(instance->cell->workload)->used += bytes - instance->bytes;
    instance->bytes = bytes;
}

static int64_t memory_of(const struct cell *cell, int64_t instance)
{
    return cell->workload->executor->ops->memory_in_use(cell->container, instance);
}

static int64_t expected_bytes(const struct workload *workload, enum budget_start start)
{
    int64_t instance = workload->budget.instance_bytes;
    int64_t cell = workload->budget.cell_bytes;
    if (start == BUDGET_THAW)
        return MAX(instance - workload->standby->budget.bytes, 0);
    if (start == BUDGET_FORK)
        return instance ? instance : GUESSED_FORK_BYTES;
    return instance || cell ? MAX(instance, cell) : GUESSED_CELL_BYTES;
}

static void charge_instance(struct instance *instance, int64_t bytes)
{
    if (instance->number)
        charge_fork(instance, bytes);
    else
        charge_cell(instance->cell, bytes);
}

static int64_t charge_of(const struct instance *instance)
{
    return instance->number ? instance->bytes : instance->cell->budget.bytes;
}

/* One small sample should not wipe out what a larger one showed. */
static int64_t faded(int64_t bytes)
{
    return bytes - bytes / 20;
}

/* Returns what it takes if it has stopped growing, and so shows what the next will take; else 0. */
static int64_t measure_instance(struct instance *instance, bool is_busy)
{
    int64_t bytes = instance->cell->is_loaded ? memory_of(instance->cell, instance->number) : -1;
    if (bytes < 0)
        return 0;
    bool is_steady = instance->measured_bytes && bytes <= instance->measured_bytes + STEADY_BYTES;
    instance->measured_bytes = bytes;

    /* What is between two calls, or has yet to make its first, is about to take more again. */
    charge_instance(instance, is_busy ? MAX(bytes, faded(charge_of(instance))) : bytes);
    return is_steady && clock_now_us() - instance->started_at_us >= GROWN_AFTER_US ? bytes : 0;
}

static bool is_busy(const struct workload *workload, int64_t now)
{
    return now - workload->scaler.busy_at < SECOND_MS || workload_is_loading(workload);
}

static void measure(struct workload *workload)
{
    int64_t now = clock_now_ms();
    LIST_FOR_EACH(cell, &workload->cells, struct cell, node)
        if (cell->instance_count == 0 || cell->is_template || !cell->is_loaded)
            charge_cell(cell, MAX(memory_of(cell, 0), cell->is_loaded ? 0 : cell->budget.bytes));

    int64_t most = 0;
    workload->budget.was_busy = is_busy(workload, now);
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node) {
        int64_t bytes = measure_instance(instance, workload->budget.was_busy);
        most = MAX(most, bytes);
    }
    if (most && workload->budget.was_busy)
        workload->budget.instance_bytes = MAX(most, faded(workload->budget.instance_bytes));
    workload->budget.measured_at = now;
}

static bool evict_frozen(struct budget *budget, const struct workload *spared)
{
    int64_t now = clock_now_ms();
    struct cell *victim = NULL;
    double least = 0;
    LIST_FOR_EACH(cell, &budget->frozen, struct cell, budget.frozen) {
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
static struct workload *idlest(const struct budget *budget)
{
    struct workload *found = NULL;
    int64_t most = 0;
    LIST_FOR_EACH(workload, &budget->active, struct workload, budget.active) {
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
static struct workload *largest(const struct budget *budget, int64_t share)
{
    struct workload *found = NULL;
    LIST_FOR_EACH(workload, &budget->active, struct workload, budget.active) {
        int64_t live = workload_live_count(workload);
        if (live > MAX(share, workload_scale(workload).min)) {
            found = workload;
            share = live;
        }
    }
    return found;
}

/* The memory of the instances that have been evicted since then, and are still there. */
static int64_t draining_bytes(const struct budget *budget, int64_t since)
{
    int64_t bytes = 0;
    LIST_FOR_EACH(workload, &budget->active, struct workload, budget.active)
        LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
            if (instance->evicted_at > since && !instance->cell->is_stopping)
                bytes += charge_of(instance);
    return bytes;
}

static bool evict_instance_of(struct workload *donor)
{
    if (!donor)
        return false;
    int64_t live = workload_live_count(donor);
    history_add_decision(donor->function, live, live - 1, DECISION_KIND,
                         "the memory budget is full");

    struct instance *instance = workload_newest_live(donor);
    instance->evicted_at = clock_now_ms();
    instance_condemn(instance);
    return true;
}

static int64_t shortfall(const struct budget *budget, int64_t bytes)
{
    return in_use(budget) - budget->leaving + bytes - budget->limit;
}

/* Sets evictions going until, once they are done, bytes more will fit. */
static void make_room(struct budget *budget, int64_t bytes, const struct workload *asker)
{
    const struct executor *executor = budget->executor;
    while (shortfall(budget, bytes) > 0)
        if (!evict_frozen(budget, asker) && !executor->ops->shrink_pools(executor->driver))
            break;
    if (shortfall(budget, bytes) <= 0)
        return;

    /* Only a router knows which instance is idle. One that is slow to go was not: try another. */
    int64_t lately = clock_now_ms() - IDLE_DRAIN_MS;
    while (shortfall(budget, bytes) > draining_bytes(budget, lately) &&
           evict_instance_of(idlest(budget)))
        continue;

    int64_t share = asker ? workload_live_count(asker) + 1 : 1;
    while (shortfall(budget, bytes) > draining_bytes(budget, 0) &&
           evict_instance_of(largest(budget, share)))
        continue;
}

static void wake(struct budget *budget)
{
    int woken = 0;
    LIST_FOR_EACH(workload, &budget->starved, struct workload, budget.starved) {
        if (woken++ == WAKE_AT_ONCE)
            break;
        workload_touch(workload);
    }
    struct list *queue = budget->queued.length ? &budget->queued : &budget->queued_in_background;
    if (queue->length)
        workload_touch(LIST_FIRST(queue, struct workload, budget.queued));
}

/* Such a load waits for the network or a timer, and keeps no CPU from the next. */
static bool is_asleep(struct cell *cell, int64_t now_us)
{
    int64_t elapsed = now_us - MAX(cell->budget.looked_at_us, cell->started_at_us);
    if (elapsed < WAITING_TICK_MS * 1000 / 2)
        return false;
    int64_t before = cell->budget.cpu_demand_us;
    cell->budget.cpu_demand_us = cell->workload->executor->ops->cpu_demand_us(cell->container, 0);
    cell->budget.looked_at_us = now_us;
    return before > 0 && cell->budget.cpu_demand_us == before;
}

static void end_long_turns(struct budget *budget)
{
    int64_t now = clock_now_us();
    LIST_FOR_EACH(cell, &budget->loading, struct cell, budget.loading) {
        if (now - cell->started_at_us >= LOAD_TURN_US || is_asleep(cell, now)) {
            list_remove(&cell->budget.loading);
            charge_cell(cell, MAX(memory_of(cell, 0), cell->budget.bytes));
        }
    }
}

static void tick(void *arg)
{
    struct budget *budget = arg;
    int64_t now = clock_now_ms();
    bool any_busy = false;
    end_long_turns(budget);
    LIST_FOR_EACH(workload, &budget->active, struct workload, budget.active) {
        bool is_changing = workload->budget.was_busy || is_busy(workload, now);
        int64_t interval = is_changing ? TICK_MS - WAITING_TICK_MS : MEASURE_QUIET_MS;
        any_busy |= is_changing;
        if (now - workload->budget.measured_at >= interval)
            measure(workload);
        if (workload->instances.length == 0 && !workload_is_loading(workload))
            list_remove(&workload->budget.active);
    }

    while ((int64_t)budget->frozen.length > budget->executor->role->settings.max_frozen)
        evict_frozen(budget, NULL);
    make_room(budget, 0, NULL);
    wake(budget);

    if (budget->starved.length + budget->queued.length + budget->queued_in_background.length)
        timer_start_by(budget->timer, WAITING_TICK_MS);
    else if (budget->active.length)
        timer_start_by(budget->timer, any_busy ? TICK_MS : SECOND_MS);
}

struct budget *budget_new(struct executor *executor)
{
    uint64_t machine = uv_get_total_memory();
    uint64_t allowed = uv_get_constrained_memory();
    int64_t half = (int64_t)(allowed ? MIN(machine, allowed) : machine) / 2;
    int64_t configured = executor->role->settings.memory_budget;

    struct budget *budget = xmalloc(sizeof *budget);
    *budget = (struct budget){.executor = executor, .limit = configured ? configured : half};
    budget->timer = timer_new(executor->role->loop, tick, budget);
    return budget;
}

/* Until a load or an instance has shown its size, each is taken to need all of its limit. One is
 * always let through, to find out. */
static bool is_guessing_too_much(struct workload *workload, enum budget_start start, int64_t live)
{
    const struct budget *budget = budget_of(workload);
    int64_t reclaimable = budget->limit - (budget->used - budget->frozen_bytes);

    if (start != BUDGET_THAW && start != BUDGET_FORK && workload->budget.cell_bytes == 0) {
        int64_t at_stake = 0;
        LIST_FOR_EACH(cell, &budget->loading, struct cell, budget.loading)
            at_stake += cell->workload->budget.cell_bytes ? 0 : cell->workload->revision.memory;
        if (at_stake > 0 && at_stake + workload->revision.memory > reclaimable)
            return true;
    }
    if (live == 0 || workload->scaler.waiting == 0 ||
        (live + 1) * workload->revision.memory <= reclaimable)
        return false;
    if (clock_now_ms() - workload->budget.measured_at >= WAITING_TICK_MS)
        measure(workload);
    return workload->budget.instance_bytes == 0;
}

/* What a successor's load will free: the containers of the code or the recipe that it replaces. */
static int64_t predecessor_bytes(const struct workload *successor)
{
    bool is_on_trial = function_is_trying(successor->function, successor->revision.number);
    int64_t bytes = 0;
    LIST_FOR_EACH(workload, &successor->function->workloads, struct workload, node) {
        bool is_replaced =
            is_on_trial && workload->revision.number == workload->function->serving_revision;
        LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
            if (is_replaced || (workload == successor && cell_is_stale(instance->cell)))
                bytes += charge_of(instance) + (instance->number
                                                    ? instance->cell->budget.bytes /
                                                          (int64_t)instance->cell->instance_count
                                                    : 0);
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

static bool has_memory_for(struct workload *workload, enum budget_start start)
{
    struct budget *budget = budget_of(workload);
    int64_t live = workload_live_count(workload);
    bool is_load = start != BUDGET_THAW && start != BUDGET_FORK;
    workload->budget.lacks_room = false;
    if (is_guessing_too_much(workload, start, live))
        return false;

    int64_t credit = is_load ? predecessor_bytes(workload) : 0;
    workload->budget.lacks_room = credit == 0 && someone_is_needier(workload, live);
    if (workload->budget.lacks_room)
        return false;

    int64_t bytes = expected_bytes(workload, start) - credit;
    make_room(budget, bytes, workload);
    if (in_use(budget) + bytes <= budget->limit)
        return true;

    /* Something must be able to run and finish, even if it is larger than the whole budget. And a
     * loaded standby that may not serve would only hold its memory while it waits for more. */
    bool is_alone = budget->executor->cell_count == (workload->standby ? 1 : 0);
    bool is_stuck = !is_load && !budget_is_frozen(workload->standby) && budget->leaving == 0;
    workload->budget.lacks_room = live > 0 || !(is_alone || is_stuck);
    return !workload->budget.lacks_room;
}

static bool has_turn_to_load(struct workload *workload, bool in_background)
{
    struct budget *budget = budget_of(workload);
    struct list *queue = in_background ? &budget->queued_in_background : &budget->queued;
    struct list_node *node = &workload->budget.queued;
    if (node->owner != queue)
        list_append(queue, node);

    int64_t turns = budget->executor->cpus * (in_background ? 1 : LOADS_PER_CPU);
    bool is_next = queue->first == node && (!in_background || budget->queued.length == 0);
    if (!is_next || (int64_t)budget->loading.length >= turns)
        return false;
    list_remove(node);
    return true;
}

static bool admit(struct workload *workload, enum budget_start start)
{
    struct budget *budget = budget_of(workload);
    bool is_load = start == BUDGET_LOAD || start == BUDGET_BACKGROUND_LOAD;
    if (workload->budget.wanted_since_us == 0)
        workload->budget.wanted_since_us = clock_now_us();

    if (!has_memory_for(workload, start)) {
        list_remove(&workload->budget.queued);
        list_append(&budget->starved, &workload->budget.starved);
        timer_start_by(budget->timer, WAITING_TICK_MS);
        return false;
    }
    list_remove(&workload->budget.starved);
    if (!is_load) {
        list_remove(&workload->budget.queued);
        return true;
    }
    if (!has_turn_to_load(workload, start == BUDGET_BACKGROUND_LOAD)) {
        timer_start_by(budget->timer, WAITING_TICK_MS);
        return false;
    }
    wake(budget);
    return true;
}

bool budget_admit(struct workload *workload, enum budget_start start)
{
    workload->budget.was_refused = !admit(workload, start);
    return !workload->budget.was_refused;
}

void budget_withdraw_unless_refused(struct workload *workload)
{
    if (!workload->budget.was_refused)
        budget_withdraw(workload);
    workload->budget.was_refused = false;
}

void budget_withdraw(struct workload *workload)
{
    bool was_queued = workload->budget.queued.owner != NULL;
    workload->budget.wanted_since_us = 0;
    list_remove(&workload->budget.starved);
    list_remove(&workload->budget.queued);
    if (was_queued)
        wake(budget_of(workload));
}

int64_t budget_wanted_since(const struct workload *workload)
{
    return workload->budget.wanted_since_us ? workload->budget.wanted_since_us : clock_now_us();
}

bool budget_is_starved(const struct workload *workload)
{
    return workload->budget.starved.owner && workload->budget.lacks_room;
}

/* They stop short of the limit, so that refilling a pool never evicts anything. */
bool budget_pools_may_grow(const struct budget *budget, int64_t bytes)
{
    return budget->starved.length == 0 &&
           in_use(budget) + MAX(bytes, GUESSED_CELL_BYTES) * 2 <= budget->limit;
}

static void activate(struct workload *workload)
{
    struct budget *budget = budget_of(workload);
    if (!workload->budget.active.owner) {
        list_append(&budget->active, &workload->budget.active);
        workload->budget.measured_at = clock_now_ms();
    }
    workload->budget.was_busy = true;
    timer_start_by(budget->timer, TICK_MS);
}

static void unfreeze(struct cell *cell)
{
    if (budget_is_frozen(cell))
        budget_of(cell->workload)->frozen_bytes -= cell->budget.bytes;
    list_remove(&cell->budget.frozen);
}

void budget_add_cell(struct cell *cell)
{
    struct workload *workload = cell->workload;
    charge_cell(cell, expected_bytes(workload, BUDGET_LOAD));
    if (!cell->is_loaded)
        list_append(&budget_of(workload)->loading, &cell->budget.loading);
    activate(workload);
}

void budget_end_load(struct cell *cell)
{
    struct workload *workload = cell->workload;
    list_remove(&cell->budget.loading);
    if (workload->budget.cell_bytes == 0) {
        charge_cell(cell, MAX(memory_of(cell, 0), 0));
        workload->budget.cell_bytes = cell->budget.bytes;
    }
    wake(budget_of(workload));
}

void budget_add_frozen(struct cell *cell)
{
    struct budget *budget = budget_of(cell->workload);
    cell->budget.frozen_at = clock_now_ms();
    list_append(&budget->frozen, &cell->budget.frozen);
    budget->frozen_bytes += cell->budget.bytes;
    budget_weigh_frozen(cell);
    if ((int64_t)budget->frozen.length > budget->executor->role->settings.max_frozen)
        evict_frozen(budget, NULL);
}

void budget_weigh_frozen(struct cell *cell)
{
    struct budget *budget = budget_of(cell->workload);
    if (!budget_is_frozen(cell))
        return;
    charge_cell(cell, MAX(memory_of(cell, 0), 0));
    cell->workload->budget.cell_bytes = cell->budget.bytes;
    if (in_use(budget) - budget->leaving > budget->limit)
        timer_start_by(budget->timer, 0);
}

void budget_mark_leaving(struct cell *cell)
{
    unfreeze(cell);
    list_remove(&cell->budget.loading);
    cell->budget.is_leaving = true;
    budget_of(cell->workload)->leaving += cell->budget.bytes;
}

void budget_remove_cell(struct cell *cell)
{
    unfreeze(cell);
    charge_cell(cell, 0);
    list_remove(&cell->budget.loading);
    wake(budget_of(cell->workload));
}

void budget_add_instance(struct instance *instance)
{
    struct cell *cell = instance->cell;
    unfreeze(cell);
    charge_instance(instance,
                    MAX(charge_of(instance), expected_bytes(cell->workload, BUDGET_FORK)));
    activate(cell->workload);
}

void budget_remove_instance(struct instance *instance)
{
    charge_fork(instance, 0);
    wake(budget_of(instance->cell->workload));
}

json_t *budget_describe(const struct budget *budget)
{
    return json_pack("{sI sI}", "budgetBytes", (json_int_t)budget->limit, "usedBytes",
                     (json_int_t)in_use(budget));
}
