#include "controller/usage_view.h"

#include <inttypes.h>

#include "base/clock.h"

enum { SUMMARY_STEPS = 20 };

static const struct percentile {
    const char *key;
    double share;
} percentiles[] = {{"p50Ms", 0.5}, {"p95Ms", 0.95}, {"p99Ms", 0.99}};

/* A range, unpacked into equal parts. */
struct spread {
    struct usage *parts;
    size_t count;
    struct usage total;
    struct usage latest; /* of the present step and the one before */
};

static void fill(struct spread *spread, const struct usage_record *record, enum usage_range_id id,
                 int64_t now_ms)
{
    const struct usage_range *range = &usage_ranges[id];
    int64_t first = usage_range_first_step(range, now_ms), step;
    struct usage usage;
    struct slice rest = usage_series_bytes(&record->series[id]);
    while (usage_series_next(&rest, &step, &usage)) {
        int64_t index = step - first;
        if (index < 0 || index >= range->steps)
            continue;
        usage_add(&spread->parts[index * (int64_t)spread->count / range->steps], &usage);
        if (index >= range->steps - 2)
            usage_add(&spread->latest, &usage);
    }
    for (size_t i = 0; i < spread->count; i++)
        usage_add(&spread->total, &spread->parts[i]);
}

static void append_latency(struct buffer *out, const struct usage *usage, double share)
{
    int64_t us = usage_quantile_us(usage, share);
    if (us < 0)
        buffer_append(out, SLICE("null"));
    else
        buffer_printf(out, "%" PRId64 ".%03" PRId64, us / 1000, us % 1000);
}

static void append_total(struct buffer *out, const struct usage *total)
{
    buffer_printf(out, "\"total\":{\"calls\":%" PRId64 ",\"errors\":%" PRId64,
                  total->counts[USAGE_CALLS], total->counts[USAGE_ERRORS]);
    for (size_t i = 0; i < ARRAY_LEN(percentiles); i++) {
        buffer_printf(out, ",\"%s\":", percentiles[i].key);
        append_latency(out, total, percentiles[i].share);
    }
    buffer_append_byte(out, '}');
}

/* before is what stands in front of the key. */
static void append_counts(struct buffer *out, char before, const char *key,
                          const struct spread *spread, size_t field)
{
    buffer_printf(out, "%c\"%s\":", before, key);
    for (size_t i = 0; i < spread->count; i++) {
        buffer_append_byte(out, i ? ',' : '[');
        buffer_append_number(out, (uint64_t)spread->parts[i].counts[field]);
    }
    buffer_append_byte(out, ']');
}

static void append_latencies(struct buffer *out, const struct spread *spread,
                             const struct percentile *percentile)
{
    buffer_printf(out, ",\"%s\":", percentile->key);
    for (size_t i = 0; i < spread->count; i++) {
        buffer_append_byte(out, i ? ',' : '[');
        append_latency(out, &spread->parts[i], percentile->share);
    }
    buffer_append_byte(out, ']');
}

void usage_view_series(const struct usage_record *record, enum usage_range_id id, int64_t now_ms,
                       struct buffer *out)
{
    const struct usage_range *range = &usage_ranges[id];
    AUTO_FREE struct usage *steps = xcalloc((size_t)range->steps, sizeof *steps);
    struct spread spread = {steps, (size_t)range->steps};
    if (record) {
        fill(&spread, record, id, now_ms);
        /* The executor may have said nothing yet in this step. */
        struct usage present = {.counts[USAGE_INSTANCES] = usage_record_instances(record, now_ms)};
        usage_add(&steps[range->steps - 1], &present);
    }

    int64_t start_ms = usage_range_first_step(range, now_ms) * range->step_ms;
    buffer_printf(out, "{\"range\":\"%s\",\"start\":\"%s\",\"time\":\"%s\"", range->name,
                  timestamp_of(start_ms).text, timestamp_of(now_ms).text);
    buffer_printf(out, ",\"stepSeconds\":%" PRId64 ",", range->step_ms / SECOND_MS);
    append_total(out, &spread.total);
    append_counts(out, ',', "calls", &spread, USAGE_CALLS);
    append_counts(out, ',', "errors", &spread, USAGE_ERRORS);
    for (size_t i = 0; i < ARRAY_LEN(percentiles); i++)
        append_latencies(out, &spread, &percentiles[i]);
    append_counts(out, ',', "instances", &spread, USAGE_INSTANCES);
    buffer_append(out, SLICE(",\"starts\":"));
    for (size_t i = 0; i < USAGE_START_KINDS; i++)
        append_counts(out, i ? ',' : '{', usage_start_kinds[i], &spread, USAGE_STARTS + i);
    buffer_append(out, SLICE("}}"));
}

bool usage_view_is_recent(const struct usage_record *record, int64_t now_ms)
{
    int64_t first = usage_range_first_step(&usage_ranges[USAGE_HOUR], now_ms), step;
    struct usage usage;
    struct slice rest = usage_series_bytes(&record->series[USAGE_HOUR]);
    while (usage_series_next(&rest, &step, &usage))
        if (step >= first)
            return true;
    return false;
}

static void append_rate(struct buffer *out, const char *key, int64_t count, int64_t now_ms)
{
    int64_t step_ms = usage_ranges[USAGE_HOUR].step_ms;
    double seconds = (double)(step_ms + now_ms % step_ms) / SECOND_MS;
    buffer_printf(out, ",\"%s\":%.3f", key, (double)count / seconds);
}

void usage_view_summary(const struct usage_record *record, int64_t now_ms, struct buffer *out)
{
    struct usage parts[SUMMARY_STEPS] = {0};
    struct spread spread = {parts, SUMMARY_STEPS};
    fill(&spread, record, USAGE_HOUR, now_ms);

    buffer_printf(out, "{\"namespace\":\"%s\",\"name\":\"%s\"", record->namespace, record->name);
    append_rate(out, "callsPerSecond", spread.latest.counts[USAGE_CALLS], now_ms);
    append_rate(out, "errorsPerSecond", spread.latest.counts[USAGE_ERRORS], now_ms);
    buffer_printf(out, ",\"instances\":%" PRId64 ",", usage_record_instances(record, now_ms));
    append_total(out, &spread.total);
    append_counts(out, ',', "calls", &spread, USAGE_CALLS);
    append_counts(out, ',', "errors", &spread, USAGE_ERRORS);
    buffer_append_byte(out, '}');
}
