/* usage_book.h: every function's usage over the last hour and day. It touches no clock or file.
 *
 * Packed, it is the line "kaon-usage 1", and then for each function a line with tabs between its
 * fields, followed by the bytes of its two series:
 *
 *     UID  NAMESPACE  NAME  BYTES_OF_HOUR  BYTES_OF_DAY
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "controller/usage_series.h"

enum usage_range_id { USAGE_HOUR, USAGE_DAY, USAGE_RANGES };

struct usage_range {
    const char *name;
    int64_t step_ms, steps;
};

extern const struct usage_range usage_ranges[USAGE_RANGES];

struct usage_record {
    char *namespace, *name;
    struct usage_series series[USAGE_RANGES];
    int64_t instances, instances_told_ms; /* the executor's last word; not packed */
};

/* All zeros is an empty one. */
struct usage_book {
    struct map records; /* by uid */
};

/* Returns whether the function is new to the book. */
bool usage_book_add(struct usage_book *book, const struct usage_row *row, int64_t now_ms);

/* Returns whether it was there. */
bool usage_book_remove(struct usage_book *book, struct slice uid);

/* Drops what no range shows any more, and the functions that have nothing left. */
void usage_book_age(struct usage_book *book, int64_t now_ms);

void usage_book_pack(const struct usage_book *book, struct buffer *out);

/* Fills an empty book. On -EINVAL it has the functions that came before the damage. */
int usage_book_unpack(struct usage_book *book, struct slice bytes, struct error *err);

void usage_book_release(struct usage_book *book);

/* The oldest step that a range shows. */
int64_t usage_range_first_step(const struct usage_range *range, int64_t now_ms);

/* 0 once the executor has stopped saying otherwise. */
int64_t usage_record_instances(const struct usage_record *record, int64_t now_ms);
