#include "executor/figures.h"

#include "base/text.h"
#include "base/totals.h"
#include "client/usage_sender.h"
#include "executor/ledger.h"
#include "metrics/registry.h"

/* Each look reads a few files, and cold starts wait meanwhile. More instances take turns. */
enum { LOOKS_IN_A_SCRAPE = 200 };

static const char *const failure_reasons[] = {
    [FAILURE_CRASHED] = "crashed",
    [FAILURE_OUT_OF_MEMORY] = "out-of-memory",
    [FAILURE_LOAD_FAILED] = "load-failed",
};

struct figures {
    int64_t starts[USAGE_START_KINDS];
    int64_t failures[FAILURE_REASONS];
    int64_t cpu_us;
};

/* Counting */

static struct figures *figures_of(struct function *function)
{
    if (!function->figures)
        function->figures = xcalloc(1, sizeof *function->figures);
    return function->figures;
}

static struct usage_row *usage_of(const struct function *function)
{
    return usage_sender_row(function->executor->usage, function->uid, function->namespace,
                            function->name);
}

static int64_t instances_of(const struct function *function)
{
    int64_t instances = 0;
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node)
        instances += (int64_t)workload->instances.length;
    return instances;
}

void figures_count_instances(const struct function *function, int64_t change)
{
    struct executor *executor = function->executor;
    if (!executor->usage)
        return;
    struct usage_row *row = usage_of(function);
    row->instances_now = instances_of(function);
    int64_t most = MAX(row->instances_now, row->instances_now - change);
    row->usage.counts[USAGE_INSTANCES] = MAX(row->usage.counts[USAGE_INSTANCES], most);
    timer_start_by(executor->usage_repeat, USAGE_REPEAT_MS);
}

static void repeat_instances(void *arg)
{
    const struct executor *executor = arg;
    MAP_FOR_EACH(entry, &executor->instances) {
        const struct instance *instance = entry->value;
        figures_count_instances(instance->cell->workload->function, 0);
    }
}

void figures_count_start(struct function *function, const char *kind, int64_t us)
{
    struct executor *executor = function->executor;
    if (!executor->start_times)
        executor->start_times = xcalloc(USAGE_START_KINDS, sizeof *executor->start_times);
    for (size_t i = 0; i < USAGE_START_KINDS; i++) {
        if (!text_equal(kind, usage_start_kinds[i]))
            continue;
        figures_of(function)->starts[i]++;
        histogram_add(&executor->start_times[i], us);
        if (executor->usage)
            usage_of(function)->usage.counts[USAGE_STARTS + i]++;
    }
}

void figures_count_failure(struct function *function, enum failure_reason reason)
{
    figures_of(function)->failures[reason]++;
}

void figures_count_cpu(struct instance *instance)
{
    struct cell *cell = instance->cell;
    struct executor *executor = cell->workload->executor;
    if (!executor->role->settings.metrics || !cell->is_loaded)
        return;

    /* Instance 0 is the same process each time that its cell is thawed. */
    int64_t *counted_us = instance->number ? &instance->counted_cpu_us : &cell->counted_cpu_us;
    int64_t used_us = executor->ops->cpu_time(cell->container, instance->number);
    if (used_us < 0)
        return;
    if (*counted_us != CPU_COUNTED_BEFORE)
        figures_of(cell->workload->function)->cpu_us += MAX(used_us - *counted_us, 0);
    *counted_us = used_us;
}

/* Reporting */

static void look_at_instances(struct executor *executor)
{
    struct list *turns = &executor->cpu_turns;
    for (size_t left = MIN(turns->length, (size_t)LOOKS_IN_A_SCRAPE); left > 0; left--) {
        struct instance *instance = LIST_FIRST(turns, struct instance, cpu_turn);
        figures_count_cpu(instance);
        list_append(turns, &instance->cpu_turn);
    }
}

static int64_t memory_of(const struct workload *workload)
{
    int64_t bytes = 0;
    LIST_FOR_EACH(cell, &workload->cells, struct cell, node)
        bytes += cell->budget.bytes;
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        bytes += instance->bytes;
    return bytes;
}

static void put_function(struct metrics_report *report, const struct function *function)
{
    static const struct figures nothing;
    const struct figures *figures = function->figures ?: &nothing;
    const char *namespace = function->namespace, *name = function->name;

    int64_t instances = instances_of(function), bytes = 0;
    LIST_FOR_EACH(workload, &function->workloads, struct workload, node)
        bytes += memory_of(workload);
    if (!function->figures && !bytes && !instances)
        return;
    metrics_put(report, METRIC_INSTANCES, LABELS(namespace, name), instances);
    metrics_put(report, METRIC_FUNCTION_MEMORY, LABELS(namespace, name), bytes);
    metrics_put(report, METRIC_FUNCTION_CPU, LABELS(namespace, name), figures->cpu_us);

    for (size_t i = 0; i < USAGE_START_KINDS; i++)
        if (figures->starts[i])
            metrics_put(report, METRIC_STARTS, LABELS(namespace, name, usage_start_kinds[i]),
                        figures->starts[i]);
    /* Zeros too: Prometheus sees no rise in a series' first sample, however high. */
    for (size_t i = 0; i < FAILURE_REASONS; i++)
        metrics_put(report, METRIC_INSTANCE_FAILURES, LABELS(namespace, name, failure_reasons[i]),
                    figures->failures[i]);
}

/* A runtime has a pool for each network that is in use. */
static void put_pools(struct metrics_report *report, const struct executor *executor)
{
    AUTO_JSON json_t *node = json_object();
    AUTO_JSON json_t *ready = json_object();
    executor->ops->describe(executor->driver, node);

    size_t index;
    json_t *pool, *count;
    json_array_foreach(json_at(node, "pools"), index, pool)
        totals_add(ready, json_text_at(pool, "runtime", ""), json_int_at(pool, "ready", 0));
    const char *runtime;
    json_object_foreach(ready, runtime, count)
        metrics_put(report, METRIC_POOL, LABELS(runtime), json_integer_value(count));
}

static void put_machine(struct metrics_report *report, const struct executor *executor)
{
    const struct ledger *ledger = executor->ledger;
    metrics_put(report, METRIC_FUNCTIONS, NO_LABELS, (int64_t)map_size(&executor->functions));
    metrics_put(report, METRIC_FROZEN, NO_LABELS, (int64_t)ledger->frozen.length);
    metrics_put(report, METRIC_MEMORY_USED, NO_LABELS, ledger_in_use(ledger));
    if (ledger->limit != DRIVER_ANY_MEMORY)
        metrics_put(report, METRIC_MEMORY_BUDGET, NO_LABELS, ledger->limit);
    for (size_t i = 0; executor->start_times && i < USAGE_START_KINDS; i++)
        metrics_put_histogram(report, METRIC_START_DURATION, LABELS(usage_start_kinds[i]),
                              &executor->start_times[i]);
    put_pools(report, executor);
}

static void collect(struct metrics_report *report, void *arg)
{
    struct executor *executor = arg;
    if (!executor->is_running || executor->is_stopping)
        return;
    look_at_instances(executor);
    if (!report->namespace)
        put_machine(report, executor);
}

static void collect_function(struct metrics_report *report, const void *member, void *arg)
{
    const struct executor *executor = arg;
    const struct function *function = member;
    if (executor->is_running && !executor->is_stopping &&
        metrics_report_wants(report, function->namespace))
        put_function(report, function);
}

void figures_prepare(struct executor *executor)
{
    metrics_register(collect, executor);
    metrics_register_members(&executor->functions, collect_function, executor);
    if (!executor->role->settings.metrics)
        return;
    executor->usage = usage_sender_new(executor->client);
    executor->usage_repeat = timer_new(executor->role->loop, repeat_instances, executor);
}
