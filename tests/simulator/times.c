#include "simulator/times.h"

static int compare(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

void times_sort(struct times *times)
{
    if (times->count > 0)
        qsort(times->items, times->count, sizeof *times->items, compare);
}

double times_mean(const struct times *times)
{
    double total = 0;
    for (size_t i = 0; i < times->count; i++)
        total += (double)times->items[i];
    return times->count ? total / (double)times->count : 0;
}

int64_t times_percentile(const struct times *times, size_t percent)
{
    size_t rank = (times->count * percent + 99) / 100;
    return times->count ? times->items[MAX(rank, 1) - 1] : 0;
}

void times_release(struct times *times)
{
    free(times->items);
    *times = (struct times){0};
}
