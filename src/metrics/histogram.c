#include "metrics/histogram.h"

int64_t histogram_count(const struct histogram *histogram)
{
    int64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        count += histogram->buckets[i];
    return count;
}

int64_t histogram_quantile(const struct histogram *histogram, double share)
{
    int64_t count = histogram_count(histogram);
    if (count == 0)
        return -1;

    double rank = share * (double)count;
    int64_t lower = 0;
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        double here = (double)histogram->buckets[i];
        if (here > 0 && rank <= here)
            return lower + (int64_t)((double)(histogram_bounds_us[i] - lower) * rank / here);
        rank -= here;
        lower = histogram_bounds_us[i];
    }
    return lower;
}
