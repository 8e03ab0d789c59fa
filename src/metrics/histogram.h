/* histogram.h: durations, counted in buckets. All have the same bounds, so any two can be added. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HISTOGRAM_BOUNDS = 17, HISTOGRAM_BUCKETS = HISTOGRAM_BOUNDS + 1 };

/* The most that each bucket takes. The last bucket takes the rest. */
static const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS] = {
    250,    1000,    2500,    5000,    10000,    25000,    50000,    100000,    250000,
    500000, 1000000, 2500000, 5000000, 10000000, 30000000, 60000000, 300000000,
};

/* All zeros is an empty one. A duration is in one bucket only. */
struct histogram {
    int64_t sum_us;
    int64_t buckets[HISTOGRAM_BUCKETS];
};

static inline size_t histogram_bucket_of(int64_t us)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && us > histogram_bounds_us[bucket])
        bucket++;
    return bucket;
}

static inline void histogram_add(struct histogram *histogram, int64_t us)
{
    histogram->buckets[histogram_bucket_of(us)]++;
    histogram->sum_us += us;
}

int64_t histogram_count(const struct histogram *histogram);

/* The duration that this share of them do not exceed, as if each bucket's were evenly spread, which
 * is Prometheus's estimate too. Negative for an empty one. */
int64_t histogram_quantile(const struct histogram *histogram, double share);
