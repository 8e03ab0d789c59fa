#include "metrics/render.h"

#include <inttypes.h>

#include "base/clock.h"

enum { SECOND_US = 1000000 };

static const char *const type_names[] = {
    [METRIC_COUNTER] = "counter",
    [METRIC_GAUGE] = "gauge",
    [METRIC_HISTOGRAM] = "histogram",
};

/* Exactly, and with no zeros at the end: a bound is a label, and so is compared as text. */
static void append_seconds(struct buffer *out, int64_t us)
{
    buffer_append_number(out, (uint64_t)(us / SECOND_US));
    int64_t rest = us % SECOND_US;
    if (rest)
        buffer_append(out, SLICE("."));
    for (int64_t unit = SECOND_US / 10; rest; rest %= unit, unit /= 10)
        buffer_append_byte(out, (char)('0' + rest / unit));
}

static void append_value(struct buffer *out, const struct series *series)
{
    if (series->metric->is_time)
        append_seconds(out, series->value);
    else
        buffer_append_number(out, (uint64_t)series->value);
}

/* Prometheus's text */

static void text_heading(struct buffer *out, const struct metric *metric)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                  type_names[metric->type]);
}

/* Leaves the braces open. */
static void text_identity(struct buffer *out, const struct series *series, const char *suffix,
                          const char *process)
{
    const struct metric *metric = series->metric;
    buffer_printf(out, "%s%s{process=\"%s\"", metric->name, suffix, process);
    for (size_t i = 0; metric->labels[i]; i++)
        if (series->labels[i].length)
            buffer_printf(out, ",%s=\"%.*s\"", metric->labels[i], SLICE_ARGS(series->labels[i]));
}

static void text_histogram(struct buffer *out, const struct series *series, const char *process)
{
    AUTO_BUFFER struct buffer bucket = {0};
    text_identity(&bucket, series, "_bucket", process);
    buffer_append(&bucket, SLICE(",le=\""));

    int64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        count += series->histogram.buckets[i];
        buffer_append(out, buffer_slice(&bucket));
        if (i < HISTOGRAM_BOUNDS)
            append_seconds(out, histogram_bounds_us[i]);
        else
            buffer_append(out, SLICE("+Inf"));
        buffer_append(out, SLICE("\"} "));
        buffer_append_number(out, (uint64_t)count);
        buffer_append(out, SLICE("\n"));
    }
    text_identity(out, series, "_sum", process);
    buffer_append(out, SLICE("} "));
    append_seconds(out, series->histogram.sum_us);
    buffer_append(out, SLICE("\n"));
    text_identity(out, series, "_count", process);
    buffer_printf(out, "} %" PRId64 "\n", count);
}

static void text_series(struct buffer *out, const struct series *series, const char *process)
{
    if (series->metric->type == METRIC_HISTOGRAM) {
        text_histogram(out, series, process);
        return;
    }
    text_identity(out, series, "", process);
    buffer_append(out, SLICE("} "));
    append_value(out, series);
    buffer_append(out, SLICE("\n"));
}

/* JSON */

static void json_opening(struct buffer *out, const struct rendering *rendering)
{
    buffer_printf(out, "{\"time\":\"%s\",\"complete\":%s,\"bounds\":[",
                  timestamp_of(rendering->time_ms).text, rendering->is_complete ? "true" : "false");
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        buffer_append(out, i ? SLICE(",") : SLICE(""));
        append_seconds(out, histogram_bounds_us[i]);
    }
    buffer_append(out, SLICE("],\"items\":["));
}

static void json_histogram(struct buffer *out, const struct histogram *histogram)
{
    buffer_append(out, SLICE("\"sum\":"));
    append_seconds(out, histogram->sum_us);
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        buffer_append(out, i ? SLICE(",") : SLICE(",\"buckets\":["));
        buffer_append_number(out, (uint64_t)histogram->buckets[i]);
    }
    buffer_append(out, SLICE("]"));
}

static void json_series(struct buffer *out, const struct series *series, const char *process)
{
    const struct metric *metric = series->metric;
    buffer_printf(out, "{\"name\":\"%s\",\"labels\":{\"process\":\"%s\"", metric->name, process);
    for (size_t i = 0; metric->labels[i]; i++)
        if (series->labels[i].length)
            buffer_printf(out, ",\"%s\":\"%.*s\"", metric->labels[i],
                          SLICE_ARGS(series->labels[i]));
    buffer_append(out, SLICE("},"));

    if (metric->type == METRIC_HISTOGRAM) {
        json_histogram(out, &series->histogram);
    } else {
        buffer_append(out, SLICE("\"value\":"));
        append_value(out, series);
    }
    buffer_append(out, SLICE("}"));
}

/* The walk: by metric, then by process, since Prometheus wants each metric's series together. */

static void render_row(struct rendering *rendering, struct slice row, const char *process,
                       struct buffer *out)
{
    struct series series;
    if (!series_read(rendering->id, row, &series))
        return;
    if (rendering->format == METRICS_TEXT) {
        text_series(out, &series, process);
        return;
    }
    if (rendering->has_series)
        buffer_append(out, SLICE(","));
    rendering->has_series = true;
    json_series(out, &series, process);
}

static void move_to(struct rendering *rendering, struct list_node *report)
{
    rendering->report = report;
    rendering->offset = 0;
    if (!report)
        rendering->id++;
}

static void step(struct rendering *rendering, struct buffer *out)
{
    const struct metrics_report *report = LIST_ITEM(rendering->report, struct metrics_report, node);
    if (!report) {
        if (rendering->format == METRICS_TEXT)
            text_heading(out, &metric_catalog[rendering->id]);
        move_to(rendering, rendering->reports->first);
        return;
    }
    struct slice rest = slice_skip(buffer_slice(&report->rows[rendering->id]), rendering->offset);
    if (!rest.length) {
        move_to(rendering, report->node.next);
        return;
    }
    struct slice row = slice_split(&rest, '\n');
    rendering->offset += row.length + 1;
    render_row(rendering, row, report->process, out);
}

bool rendering_continue(struct rendering *rendering, size_t size, struct buffer *out)
{
    bool is_json = rendering->format == METRICS_JSON;
    if (is_json && !rendering->has_begun)
        json_opening(out, rendering);
    rendering->has_begun = true;

    while (rendering->id < METRIC_COUNT && out->length < size)
        step(rendering, out);
    if (rendering->id < METRIC_COUNT)
        return true;
    if (is_json)
        buffer_append(out, SLICE("]}\n"));
    return false;
}

const char *metrics_content_type(enum metrics_format format)
{
    return format == METRICS_JSON ? "application/json" : "text/plain; version=0.0.4; charset=utf-8";
}
