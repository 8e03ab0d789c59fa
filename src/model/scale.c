#include "model/scale.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "model/scalar.h"

enum { DEFAULT_MAX = 20, DEFAULT_QUEUE = 1000 };

const char *const scale_metric_names[] = {"concurrency", "rps", "backlog", "latency", NULL};

static enum scale_metric find_metric(const char *name)
{
    for (enum scale_metric metric = 0; scale_metric_names[metric]; metric++)
        if (text_equal(scale_metric_names[metric], name))
            return metric;
    return SCALE_CONCURRENCY;
}

struct scale scale_read(const json_t *function)
{
    const json_t *given = json_at(function, "spec.scale");
    struct scale scale = {
        .min = json_int_at(given, "min", 0),
        .concurrency = json_int_at(given, "concurrency", 0),
        .idle_ms = scalar_amount_at(given, "idle", duration_parse, 5 * MINUTE_MS),
        .metric = find_metric(json_text_at(given, "metric", NULL)),
        .target = json_number_value(json_at(given, "target")),
        .queue = json_int_at(given, "queue", DEFAULT_QUEUE),
        .queue_timeout_ms =
            scalar_amount_at(function, "spec.queueTimeout", duration_parse, MINUTE_MS),
    };
    scale.max = json_int_at(given, "max", MAX(scale.min, DEFAULT_MAX));
    if (scale.metric == SCALE_LATENCY)
        scale.target = (double)scalar_amount_at(given, "target", duration_parse, 0);
    return scale;
}
