/* usage.h: what one function did in a stretch of time, for the history that the controller keeps.
 *
 * Routers and the executor send what is new rather than running totals, so a restart resets
 * nothing, and a function that does nothing costs nothing. They send rows, with tabs between the
 * fields:
 *
 *     UID  NAMESPACE  NAME  TIME_MS  INSTANCES_NOW  COUNT...
 */
#pragma once

#include "base/buffer.h"
#include "metrics/histogram.h"

/* Each is a Kaon-Start. */
enum { USAGE_START_KINDS = 4 };
extern const char *const usage_start_kinds[USAGE_START_KINDS];

/* Rows and the controller's file have the counts in this order. */
enum usage_field {
    USAGE_CALLS,
    USAGE_ERRORS,
    USAGE_INSTANCES,                                    /* the most at once */
    USAGE_STARTS,                                       /* one for each kind */
    USAGE_DURATIONS = USAGE_STARTS + USAGE_START_KINDS, /* one for each bucket of a histogram */
    USAGE_FIELDS = USAGE_DURATIONS + HISTOGRAM_BUCKETS,
};

/* Where a count stops: the most that JavaScript holds exactly. */
#define USAGE_MOST (((int64_t)1 << 53) - 1)

/* The executor repeats a function's number of instances this often, while it has any. */
enum { USAGE_REPEAT_MS = 10000 };

/* All zeros is nothing. */
struct usage {
    int64_t counts[USAGE_FIELDS];
};

void usage_add(struct usage *sum, const struct usage *more);

/* As histogram_quantile. */
int64_t usage_quantile_us(const struct usage *usage, double share);

/* It borrows its names. */
struct usage_row {
    struct slice uid, namespace, name;
    int64_t time_ms;
    int64_t instances_now; /* negative, and an empty field, unless the sender knows */
    struct usage usage;
};

/* Appends a row and its newline. */
void usage_row_write(const struct usage_row *row, struct buffer *out);

/* Reads a row without its newline. False if it is not one. Further fields, as a later release may
 * send, are ignored. */
bool usage_row_read(struct slice line, struct usage_row *ret);

/* Takes the next field. False unless it could be a uid or a name, which need no escapes. */
bool usage_take_name(struct slice *fields, struct slice *ret);
