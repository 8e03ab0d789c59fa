#include "cli/sample.h"

#include <math.h>

#include "base/clock.h"
#include "cli/output.h"
#include "metrics/catalog.h"

struct function_sample *sample_of(struct sample *sample, const char *namespace, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    struct function_sample *function = map_get(&sample->functions, slice_of(key));
    if (!function) {
        function = xmalloc(sizeof *function);
        *function = (struct function_sample){xstrdup(namespace), xstrdup(name)};
        map_put(&sample->functions, slice_of(key), function);
    }
    return function;
}

static int64_t microseconds_at(const json_t *item, const char *field)
{
    return llround(json_number_value(json_at(item, field)) * 1e6);
}

static void add_histogram(struct histogram *total, const json_t *item)
{
    total->sum_us += microseconds_at(item, "sum");
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        total->buckets[i] += json_integer_value(json_array_get(json_at(item, "buckets"), i));
}

static void add_series(struct function_sample *function, const json_t *item)
{
    int64_t value = json_int_at(item, "value", 0);
    switch (metric_named(slice_of(json_text_at(item, "name", "")))) {
    case METRIC_CALLS:
        function->calls += value;
        function->failed += *json_text_at(item, "labels.code", "") == '5' ? value : 0;
        break;
    case METRIC_CALL_DURATION:
        add_histogram(&function->duration, item);
        break;
    case METRIC_CALLS_RUNNING:
        function->running += value;
        break;
    case METRIC_CALLS_WAITING:
        function->waiting += value;
        break;
    case METRIC_LAG:
        function->lag += value;
        break;
    case METRIC_INSTANCES:
        function->instances += value;
        break;
    case METRIC_FUNCTION_MEMORY:
        function->memory_bytes += value;
        break;
    case METRIC_FUNCTION_CPU:
        function->cpu_us += microseconds_at(item, "value");
        break;
    default:
        break;
    }
}

int sample_take(struct session *session, bool of_all, struct sample **ret, struct error *err)
{
    AUTO_FREE char *path =
        of_all ? xstrdup("/v1/metrics") : session_path(session, "metrics", NULL, "");
    AUTO_JSON json_t *reply = NULL;
    struct client_request request = {.path = path, .patient = true};
    int r = session_call(session, &request, NULL, &reply, err);
    if (r < 0)
        return r;

    struct sample *sample = xcalloc(1, sizeof *sample);
    sample->is_complete = json_bool_at(reply, "complete", false);
    timestamp_parse(json_text_at(reply, "time", ""), &sample->time_ms);
    size_t index;
    const json_t *item;
    json_array_foreach(json_at(reply, "items"), index, item) {
        const char *target = json_text_at(item, "labels.function", "");
        AUTO_FREE char *name = xstrndup(target, strcspn(target, "@"));
        if (*name)
            add_series(sample_of(sample, json_text_at(item, "labels.namespace", ""), name), item);
    }
    *ret = sample;
    return 0;
}

void sample_free(struct sample **sample)
{
    if (!*sample)
        return;
    MAP_FOR_EACH(entry, &(*sample)->functions) {
        struct function_sample *function = entry->value;
        free(function->namespace);
        free(function->name);
        free(function);
    }
    map_release(&(*sample)->functions);
    free(take_ptr(sample));
}

void sample_note_gaps(const struct sample *sample)
{
    if (!sample->is_complete)
        note("One of the server's processes did not answer, so its figures are missing.");
}
