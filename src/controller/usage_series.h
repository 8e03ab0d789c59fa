/* usage_series.h: a function's usage in each step of time, packed small.
 *
 * Steps are numbered from 1970. Only those in which something happened are held, oldest first:
 *
 *     LENGTH  STEP  MASK  COUNT...
 *
 * LENGTH is one byte and covers the rest, which are varints. MASK has a bit for each count that is
 * not zero, and only those follow. A step of steady traffic takes about 15 bytes. */
#pragma once

#include "metrics/usage.h"

/* All zeros is an empty one. */
struct usage_series {
    char *bytes;
    size_t length;
};

void usage_series_add(struct usage_series *series, int64_t step, const struct usage *usage);

/* Drops the steps that are not from first to last. */
void usage_series_keep(struct usage_series *series, int64_t first, int64_t last);

/* Takes a copy of packed bytes. False, and nothing changed, if they are no series. */
bool usage_series_unpack(struct usage_series *series, struct slice bytes);

/* Leaves an empty one. */
void usage_series_release(struct usage_series *series);

static inline struct slice usage_series_bytes(const struct usage_series *series)
{
    return (struct slice){series->bytes, series->length};
}

/* Takes the oldest step off a series' bytes. False if there is none. */
bool usage_series_next(struct slice *rest, int64_t *ret_step, struct usage *ret_usage);
