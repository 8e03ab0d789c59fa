#include "executor/ledger.h"

#include "base/clock.h"
#include "executor/workload.h"

enum {
    QUIET_PERIOD_MS = 10000, /* between looks at a workload that gets no calls */
    GROWN_AFTER_MS = 100,    /* longer than a busy machine keeps a growing process from its CPU */
    FADE_MS = 20000,         /* what a peak loses in a moment would use it up in this long */
};

#define GUESSED_FORK_BYTES (2 * MIB)

/* Less growth than this is none. */
#define STEADY_BYTES (256 * KIB)

struct ledger *ledger_new(struct executor *executor)
{
    int64_t usual = executor->ops->capacity().memory;
    int64_t configured = executor->role->settings.memory_budget;

    struct ledger *ledger = xmalloc(sizeof *ledger);
    *ledger = (struct ledger){.executor = executor, .limit = configured ? configured : usual};
    return ledger;
}

static struct ledger *ledger_of(const struct workload *workload)
{
    return workload->executor->ledger;
}

int64_t ledger_in_use(const struct ledger *ledger)
{
    return ledger->used + ledger->executor->ops->pool_memory(ledger->executor->driver);
}

int64_t ledger_expected_fork(const struct workload *workload)
{
    return workload->budget.instance_bytes ? workload->budget.instance_bytes : GUESSED_FORK_BYTES;
}

int64_t ledger_expected_load(const struct workload *workload)
{
    int64_t seen = MAX(workload->budget.instance_bytes, workload->budget.cell_bytes);
    return seen ? seen : LEDGER_GUESSED_CELL_BYTES;
}

static void charge_cell(struct cell *cell, int64_t bytes)
{
    struct ledger *ledger = ledger_of(cell->workload);
    int64_t change = bytes - cell->budget.bytes;
    cell->budget.bytes = bytes;
    ledger->used += change;
    ledger->leaving += cell->budget.is_leaving ? change : 0;
    ledger->frozen_bytes += ledger_is_frozen(cell) ? change : 0;
}

static void charge_fork(struct instance *instance, int64_t bytes)
{
    ledger_of(instance->cell->workload)->used += bytes - instance->bytes;
    instance->bytes = bytes;
}

static int64_t memory_of(const struct cell *cell, int64_t instance)
{
    return cell->workload->executor->ops->memory_in_use(cell->container, instance);
}

static void charge_instance(struct instance *instance, int64_t bytes)
{
    if (instance->number)
        charge_fork(instance, bytes);
    else
        charge_cell(instance->cell, bytes);
}

int64_t ledger_charge_of(const struct instance *instance)
{
    return instance->number ? instance->bytes : instance->cell->budget.bytes;
}

/* A look that falls between two calls must not wipe out what the last showed, however often we
 * look. */
static int64_t faded(int64_t bytes, int64_t elapsed_ms)
{
    return bytes - bytes * MIN(elapsed_ms, SECOND_MS) / FADE_MS;
}

/* Returns what it takes if it has stopped growing, and so shows what the next will take; else 0. */
static int64_t measure_instance(struct instance *instance, int64_t now)
{
    int64_t bytes = instance->cell->is_loaded ? memory_of(instance->cell, instance->number) : -1;
    if (bytes < 0)
        return 0;
    if (!instance->grew_at || bytes > instance->peak_bytes + STEADY_BYTES) {
        instance->grew_at = now;
        instance->peak_bytes = bytes;
    }

    /* What is between two calls, or has yet to make its first, is about to take more again. */
    const struct workload *workload = instance->cell->workload;
    if (workload->budget.was_busy)
        bytes = MAX(bytes, faded(ledger_charge_of(instance), now - workload->budget.measured_at));
    charge_instance(instance, bytes);
    return now - instance->grew_at >= GROWN_AFTER_MS ? MIN(bytes, instance->peak_bytes) : 0;
}

static bool is_busy(const struct workload *workload, int64_t now)
{
    return now - workload->scaler.busy_at < SECOND_MS || workload_is_loading(workload);
}

void ledger_measure(struct workload *workload)
{
    int64_t now = clock_now_ms();
    LIST_FOR_EACH(cell, &workload->cells, struct cell, node)
        if (cell->instance_count == 0 || cell->is_template || !cell->is_loaded)
            charge_cell(cell, MAX(memory_of(cell, 0), cell->is_loaded ? 0 : cell->budget.bytes));

    int64_t most = 0;
    workload->budget.was_busy = is_busy(workload, now);
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node) {
        int64_t bytes = measure_instance(instance, now);
        most = MAX(most, bytes);
    }
    if (most && workload->budget.was_busy)
        workload->budget.instance_bytes =
            MAX(most, faded(workload->budget.instance_bytes, now - workload->budget.measured_at));
    workload->budget.measured_at = now;
}

int64_t ledger_measure_due(struct ledger *ledger)
{
    int64_t now = clock_now_ms();
    bool any_busy = false;
    LIST_FOR_EACH(workload, &ledger->active, struct workload, budget.active) {
        bool is_changing = workload->budget.was_busy || is_busy(workload, now);
        any_busy |= is_changing;
        /* A little short of the period, so that an early tick does not skip a turn. */
        int64_t interval = is_changing ? LEDGER_PERIOD_MS * 9 / 10 : QUIET_PERIOD_MS;
        if (now - workload->budget.measured_at >= interval)
            ledger_measure(workload);
        if (workload->instances.length == 0 && !workload_is_loading(workload))
            list_remove(&workload->budget.active);
    }
    if (ledger->active.length == 0)
        return 0;
    return any_busy ? LEDGER_PERIOD_MS : SECOND_MS;
}

void ledger_weigh_cell(struct cell *cell)
{
    charge_cell(cell, MAX(memory_of(cell, 0), cell->is_loaded ? 0 : cell->budget.bytes));
    if (cell->is_loaded)
        cell->workload->budget.cell_bytes = cell->budget.bytes;
}

static void activate(struct workload *workload)
{
    if (!workload->budget.active.owner) {
        list_append(&ledger_of(workload)->active, &workload->budget.active);
        workload->budget.measured_at = clock_now_ms();
    }
    workload->budget.was_busy = true;
}

static void unfreeze(struct cell *cell)
{
    if (ledger_is_frozen(cell))
        ledger_of(cell->workload)->frozen_bytes -= cell->budget.bytes;
    list_remove(&cell->budget.frozen);
}

void ledger_add_cell(struct cell *cell)
{
    charge_cell(cell, ledger_expected_load(cell->workload));
    activate(cell->workload);
}

void ledger_add_frozen(struct cell *cell)
{
    struct ledger *ledger = ledger_of(cell->workload);
    ledger_weigh_cell(cell);
    cell->budget.frozen_at = clock_now_ms();
    list_append(&ledger->frozen, &cell->budget.frozen);
    ledger->frozen_bytes += cell->budget.bytes;
}

void ledger_mark_leaving(struct cell *cell)
{
    unfreeze(cell);
    cell->budget.is_leaving = true;
    ledger_of(cell->workload)->leaving += cell->budget.bytes;
}

void ledger_remove_cell(struct cell *cell)
{
    unfreeze(cell);
    charge_cell(cell, 0);
}

void ledger_add_instance(struct instance *instance)
{
    struct workload *workload = instance->cell->workload;
    unfreeze(instance->cell);
    charge_instance(instance, MAX(ledger_charge_of(instance), ledger_expected_fork(workload)));
    activate(workload);
}

void ledger_remove_instance(struct instance *instance)
{
    charge_fork(instance, 0);
}
