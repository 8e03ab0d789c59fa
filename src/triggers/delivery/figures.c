#include "triggers/delivery/figures.h"

#include "base/totals.h"
#include "triggers/delivery/binding.h"
#include "triggers/delivery/lane.h"
#include "triggers/delivery/status.h"

struct outcomes {
    int64_t counts[HISTORY_OUTCOMES];
};

/* The binding of a function's async calls goes whenever they are done, so their namespace keeps the
 * count. */
static struct outcomes *outcomes_of(struct binding *binding)
{
    if (binding->name) {
        binding->outcomes = binding->outcomes ?: xcalloc(1, sizeof *binding->outcomes);
        return binding->outcomes;
    }
    struct map *by_namespace = &binding->hub->async_outcomes;
    struct outcomes *outcomes = map_get(by_namespace, slice_of(binding->namespace));
    if (!outcomes) {
        outcomes = xcalloc(1, sizeof *outcomes);
        map_put(by_namespace, slice_of(binding->namespace), outcomes);
    }
    return outcomes;
}

void figures_count_events(struct binding *binding, enum history_outcome outcome, int64_t count)
{
    outcomes_of(binding)->counts[outcome] += count;
}

/* Zeros too, so that the first failure shows as a rise. */
static void put_outcomes(struct metrics_report *report, const char *namespace, const char *trigger,
                         const struct outcomes *outcomes)
{
    for (size_t i = 0; i < HISTORY_OUTCOMES; i++)
        metrics_put(report, METRIC_EVENTS, LABELS(namespace, trigger, history_outcome_names[i]),
                    outcomes ? outcomes->counts[i] : 0);
}

/* Two lanes may be one function's, while the older drains. */
static void put_lag(struct metrics_report *report, const struct binding *binding)
{
    AUTO_JSON json_t *lags = json_object();
    MAP_FOR_EACH(entry, &binding->lanes) {
        const struct lane *lane = entry->value;
        const char *function = binding->function ?: trigger_function(binding->trigger, lane->name);
        totals_add(lags, lane->hands_over ? "" : function, lane_lag(lane));
    }
    const char *function;
    json_t *lag;
    json_object_foreach(lags, function, lag)
        metrics_put(report, METRIC_LAG, LABELS(binding->namespace, binding->name, function),
                    json_integer_value(lag));
}

static void put_trigger(struct metrics_report *report, const struct binding *binding)
{
    put_outcomes(report, binding->namespace, binding->name, binding->outcomes);
    put_lag(report, binding);
    if (binding->hub->driver && !binding->paused)
        metrics_put(report, METRIC_TRIGGER_CONNECTED, LABELS(binding->namespace, binding->name),
                    status_is_connected(binding->status));
}

void figures_of_hub(struct metrics_report *report, void *arg)
{
    const struct hub *hub = arg;
    MAP_FOR_EACH(entry, &hub->bindings) {
        const struct binding *binding = entry->value;
        if (binding->removed || !metrics_report_wants(report, binding->namespace))
            continue;
        if (binding->function)
            put_lag(report, binding);
        else if (binding->status)
            put_trigger(report, binding);
    }
    MAP_FOR_EACH(entry, &hub->async_outcomes)
        put_outcomes(report, entry->key, NULL, entry->value);
}
