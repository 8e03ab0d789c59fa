/* report.h: the figures of one process at one moment.
 *
 * A role keeps plain numbers beside the things that they count, so a series goes when its function
 * does. For a scrape it only copies them into rows, which are a twentieth the size of what
 * Prometheus reads; whoever answers the scrape spells them out. Fields have tabs between them:
 *
 *     kaon_calls_total            default  hello  200  17
 *     kaon_call_duration_seconds  default  hello  SUM_US  BUCKET...
 */
#pragma once

#include "base/buffer.h"
#include "base/list.h"
#include "metrics/catalog.h"
#include "metrics/histogram.h"

struct metrics_report {
    struct list_node node; /* for whoever holds it */
    char *process;
    char *namespace; /* if set, it takes only that namespace's series */
    struct buffer rows[METRIC_COUNT];
};

/* The values of a metric's labels, in the catalog's order. NULL stands for an empty one. */
#define LABELS(...) ((const char *const[METRIC_MOST_LABELS]){__VA_ARGS__})
#define NO_LABELS LABELS(NULL)

/* Copies both; namespace may be NULL. */
struct metrics_report *metrics_report_new(const char *process, const char *namespace);

/* Accepts NULL. Takes it out of its list. */
void metrics_report_free(struct metrics_report *report);

/* Lets a collector skip what would be left out anyway. */
bool metrics_report_wants(const struct metrics_report *report, const char *namespace);

/* Each series may be put once. A negative value stands for an unknown one, and is left out. */
void metrics_put(struct metrics_report *report, enum metric_id id, const char *const *labels,
                 int64_t value);
void metrics_put_histogram(struct metrics_report *report, enum metric_id id,
                           const char *const *labels, const struct histogram *histogram);

/* Appends every row, for another process. */
void metrics_report_pack(const struct metrics_report *report, struct buffer *out);

/* Adds such rows. It leaves out those that do not fit the catalog, as another release's may not. */
void metrics_report_unpack(struct metrics_report *report, struct slice rows);

/* One row. It borrows from the text that it was read from. */
struct series {
    const struct metric *metric;
    struct slice labels[METRIC_MOST_LABELS];
    int64_t value;
    struct histogram histogram;
};

/* Reads a row of that metric, without its newline. False if it is not one. */
bool series_read(enum metric_id id, struct slice row, struct series *ret);
