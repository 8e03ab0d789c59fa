#include "metrics/report.h"

#include "base/text.h"

/* Far above any count, and low enough that a histogram's buckets can be added up. */
#define LARGEST_BUCKET (INT64_MAX / HISTOGRAM_BUCKETS)

/* What needs no escape in a row, in Prometheus's text or in JSON. Every name is made of these. */
static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

static void append_plain(struct buffer *out, const char *text)
{
    size_t start = out->length;
    buffer_append(out, slice_of(text ?: ""));
    for (size_t i = start; i < out->length; i++)
        if (!is_plain(out->data[i]))
            out->data[i] = '_';
}

struct metrics_report *metrics_report_new(const char *process, const char *namespace)
{
    struct buffer name = {0};
    append_plain(&name, process);
    struct metrics_report *report = xcalloc(1, sizeof *report);
    report->process = buffer_take(&name);
    replace_string(&report->namespace, namespace);
    return report;
}

void metrics_report_free(struct metrics_report *report)
{
    if (!report)
        return;
    list_remove(&report->node);
    for (size_t id = 0; id < METRIC_COUNT; id++)
        buffer_release(&report->rows[id]);
    free(report->process);
    free(report->namespace);
    free(report);
}

bool metrics_report_wants(const struct metrics_report *report, const char *namespace)
{
    return !report->namespace || text_equal(report->namespace, namespace);
}

/* Writing */

static bool takes(const struct metrics_report *report, const struct metric *metric,
                  struct slice first_label)
{
    return !report->namespace ||
           (metric_has_namespace(metric) && slice_equal(first_label, slice_of(report->namespace)));
}

/* NULL if the report does not take the series. */
static struct buffer *begin_row(struct metrics_report *report, enum metric_id id,
                                const char *const *labels)
{
    const struct metric *metric = &metric_catalog[id];
    if (!takes(report, metric, slice_of(labels[0] ?: "")))
        return NULL;

    struct buffer *out = &report->rows[id];
    buffer_append(out, slice_of(metric->name));
    for (size_t i = 0; metric->labels[i]; i++) {
        buffer_append(out, SLICE("\t"));
        append_plain(out, labels[i]);
    }
    return out;
}

static void append_field(struct buffer *out, int64_t number)
{
    buffer_append(out, SLICE("\t"));
    buffer_append_number(out, (uint64_t)number);
}

void metrics_put(struct metrics_report *report, enum metric_id id, const char *const *labels,
                 int64_t value)
{
    struct buffer *out = value < 0 ? NULL : begin_row(report, id, labels);
    if (!out)
        return;
    append_field(out, value);
    buffer_append(out, SLICE("\n"));
}

void metrics_put_histogram(struct metrics_report *report, enum metric_id id,
                           const char *const *labels, const struct histogram *histogram)
{
    struct buffer *out = begin_row(report, id, labels);
    if (!out)
        return;
    append_field(out, histogram->sum_us);
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        append_field(out, histogram->buckets[i]);
    buffer_append(out, SLICE("\n"));
}

void metrics_report_pack(const struct metrics_report *report, struct buffer *out)
{
    for (size_t id = 0; id < METRIC_COUNT; id++)
        buffer_append(out, buffer_slice(&report->rows[id]));
}

/* Reading */

static bool take_label(struct slice *row, struct slice *ret)
{
    *ret = slice_split(row, '\t');
    for (size_t i = 0; i < ret->length; i++)
        if (!is_plain(ret->data[i]))
            return false;
    return true;
}

static bool take_number(struct slice *row, int64_t *ret)
{
    return text_parse_number(slice_split(row, '\t'), ret) == 0;
}

static bool take_histogram(struct slice *row, struct histogram *ret)
{
    if (!take_number(row, &ret->sum_us))
        return false;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        if (!take_number(row, &ret->buckets[i]) || ret->buckets[i] > LARGEST_BUCKET)
            return false;
    return true;
}

bool series_read(enum metric_id id, struct slice row, struct series *ret)
{
    const struct metric *metric = &metric_catalog[id];
    *ret = (struct series){.metric = metric};
    slice_split(&row, '\t');
    for (size_t i = 0; metric->labels[i]; i++)
        if (!take_label(&row, &ret->labels[i]))
            return false;
    bool has_value = metric->type == METRIC_HISTOGRAM ? take_histogram(&row, &ret->histogram)
                                                      : take_number(&row, &ret->value);
    return has_value && row.length == 0;
}

void metrics_report_unpack(struct metrics_report *report, struct slice rows)
{
    struct slice last_name = {0};
    enum metric_id id = METRIC_COUNT;
    while (rows.length) {
        struct slice row = slice_split(&rows, '\n'), fields = row;
        struct slice name = slice_split(&fields, '\t');
        if (!slice_equal(name, last_name))
            id = metric_named(name);
        last_name = name;

        struct series series;
        if (id < METRIC_COUNT && series_read(id, row, &series) &&
            takes(report, series.metric, series.labels[0])) {
            buffer_append(&report->rows[id], row);
            buffer_append(&report->rows[id], SLICE("\n"));
        }
    }
}
