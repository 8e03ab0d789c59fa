#include "builder/figures.h"

#include "builder/site.h"

static const char *const result_names[] = {
    [RESULT_SUCCEEDED] = "succeeded",
    [RESULT_FAILED] = "failed",
    [RESULT_CANCELLED] = "cancelled",
};

void figures_count_build(struct build_figures *figures, enum build_result result, int64_t ms)
{
    figures->results[result]++;
    if (result != RESULT_CANCELLED)
        histogram_add(&figures->duration, MAX(ms, 0) * 1000);
}

void figures_of_builder(struct metrics_report *report, void *arg)
{
    const struct site *site = arg;
    for (size_t i = 0; i < RESULT_COUNT; i++)
        metrics_put(report, METRIC_BUILDS, LABELS(result_names[i]), site->figures.results[i]);
    metrics_put_histogram(report, METRIC_BUILD_DURATION, NO_LABELS, &site->figures.duration);

    int64_t waiting = (int64_t)(site->lookups.waiting.length + site->runs.waiting.length);
    metrics_put(report, METRIC_BUILDS_WAITING, NO_LABELS, waiting);
    metrics_put(report, METRIC_BUILDS_RUNNING, NO_LABELS, site->unfinished - waiting);
}
