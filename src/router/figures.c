#include "router/figures.h"

#include "client/usage_sender.h"
#include "metrics/registry.h"
#include "router/refusals.h"

enum {
    /* For one function. Further statuses are counted by their class, as "4xx". */
    MOST_COUNTERS = 24,
    CLIENT_LEFT = 499, /* as nginx has it */
};

/* An error, a status, or a class of statuses as a negative number. */
struct counter {
    const char *error;
    int status;
    int64_t count;
};

/* One block, made at a function's first call, so that one that is never called costs a pointer. */
struct figures {
    struct histogram duration;
    int64_t wait_us, cold_calls;
    size_t counter_count;
    struct counter counters[];
};

/* Counting */

static struct counter *find_counter(struct figures *figures, struct counter key)
{
    for (size_t i = 0; i < figures->counter_count; i++)
        if (figures->counters[i].status == key.status && figures->counters[i].error == key.error)
            return &figures->counters[i];
    return NULL;
}

/* May move the function's figures. */
static struct counter *make_counter(struct function *function, struct counter key)
{
    struct figures *figures = function->figures;
    struct counter *counter = find_counter(figures, key);
    if (!counter && key.status && figures->counter_count >= MOST_COUNTERS) {
        key.status = -(key.status / 100);
        counter = find_counter(figures, key);
    }
    if (counter)
        return counter;

    size_t index = figures->counter_count++;
    figures = xrealloc(figures, 1, sizeof *figures + figures->counter_count * sizeof key);
    figures->counters[index] = key;
    function->figures = figures;
    return &figures->counters[index];
}

static void count_usage(const struct call *call, int64_t ended_us)
{
    const struct function *function = call->function;
    struct usage_row *row =
        usage_sender_row(call->router->usage, function->uid, function->namespace, function->name);
    row->usage.counts[USAGE_CALLS]++;
    row->usage.counts[USAGE_ERRORS] += call->status >= 500;
    if (!call->is_lasting)
        row->usage.counts[USAGE_DURATIONS + histogram_bucket_of(ended_us - call->arrived_us)]++;
}

void figures_count_call(const struct call *call, int64_t ended_us)
{
    struct function *function = call->function;
    if (!function || !call->router->role->settings.metrics)
        return;
    if (!function->figures)
        function->figures = xcalloc(1, sizeof *function->figures);

    make_counter(function, (struct counter){.status = call->status ?: CLIENT_LEFT})->count++;
    if (call->error)
        make_counter(function, (struct counter){.error = call->error})->count++;

    struct figures *figures = function->figures;
    if (!call->is_lasting)
        histogram_add(&figures->duration, ended_us - call->arrived_us);
    if (call->queued_us)
        figures->wait_us += (call->slot ? call->dispatched_us : ended_us) - call->queued_us;
    figures->cold_calls += call_start_kind(call) != NULL;
    count_usage(call, ended_us);
}

/* Reporting */

static void put_counter(struct metrics_report *report, const char *namespace, const char *name,
                        const struct counter *counter)
{
    if (counter->error) {
        metrics_put(report, METRIC_CALL_ERRORS, LABELS(namespace, name, counter->error),
                    counter->count);
        return;
    }
    char code[16];
    snprintf(code, sizeof code, counter->status < 0 ? "%dxx" : "%d", abs(counter->status));
    metrics_put(report, METRIC_CALLS, LABELS(namespace, name, code), counter->count);
}

static void put_ended(struct metrics_report *report, const struct function *function)
{
    const char *name = function->name;
    const struct figures *figures = function->figures;
    const char *const *labels = LABELS(function->namespace, name);
    for (size_t i = 0; i < figures->counter_count; i++)
        put_counter(report, function->namespace, name, &figures->counters[i]);
    metrics_put_histogram(report, METRIC_CALL_DURATION, labels, &figures->duration);
    metrics_put(report, METRIC_CALL_WAIT, labels, figures->wait_us);
    metrics_put(report, METRIC_COLD_CALLS, labels, figures->cold_calls);
}

static void put_current(struct metrics_report *report, const struct function *function)
{
    const char *name = function->name;
    int64_t waiting = 0, running = 0;
    LIST_FOR_EACH(call, &function->calls, struct call, of_function) {
        waiting += call->state == CALL_WAITING || call->state == CALL_OFFERED;
        running += call->slot != NULL;
    }
    metrics_put(report, METRIC_CALLS_WAITING, LABELS(function->namespace, name), waiting);
    metrics_put(report, METRIC_CALLS_RUNNING, LABELS(function->namespace, name), running);
}

static void put_function(struct metrics_report *report, const void *member, void *arg)
{
    (void)arg;
    const struct function *function = member;
    bool has_been_called = function->figures || function->calls.first;
    if (!has_been_called || !metrics_report_wants(report, function->namespace))
        return;
    if (function->figures)
        put_ended(report, function);
    put_current(report, function);
}

static void put_refusals(struct metrics_report *report, void *arg)
{
    refusals_report(report, arg);
}

void figures_register(struct router *router)
{
    metrics_register(put_refusals, router);
    metrics_register_members(&router->catalog.functions, put_function, NULL);
}
