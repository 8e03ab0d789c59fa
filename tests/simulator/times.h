/* times.h: simulated time, which is counted in microseconds from zero. */
#pragma once

#include "simulator/array.h"

#define MS_US ((int64_t)1000)
#define SECOND_US (1000 * MS_US)
#define MINUTE_US (60 * SECOND_US)
#define NEVER INT64_MAX

/* Moments or durations. */
struct times {
    int64_t *items;
    size_t count, capacity;
};

void times_sort(struct times *times);

/* Both give 0 for no times. times_percentile needs them sorted. */
double times_mean(const struct times *times);
int64_t times_percentile(const struct times *times, size_t percent);

void times_release(struct times *times);
#define AUTO_TIMES CLEANUP(times_release)
