#include "builder/local/meter.h"

#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/timer.h"
#include "base/units.h"
#include "base/work.h"
#include "builder/local/disk.h"

enum { SHORTEST_PAUSE_MS = 250, LONGEST_PAUSE_MS = 5000, PAUSE_PER_EFFORT = 20 };

#define RESERVE (64 * MIB) /* for the store and the logs */

struct meter {
    uv_loop_t *loop;
    char *work, *cache;
    int64_t base, limit;
    void (*on_excess)(const char *reason, void *arg); /* NULL once it is to be freed */
    void *arg;
    struct timer *pause;
    bool is_measuring;

    char *excess;
    int64_t effort_ms;
};

static bool is_nearly_full(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && disk.f_blocks > 0 &&
           disk.f_bavail * disk.f_frsize < (uint64_t)RESERVE;
}

static void measure(void *arg)
{
    struct meter *meter = arg;
    int64_t began = clock_now_ms();
    int64_t used = disk_usage(meter->work) + disk_usage(meter->cache);
    meter->effort_ms = clock_now_ms() - began;

    if (used >= DISK_UNMEASURABLE)
        meter->excess = xstrdup("its folders are nested too deep");
    else if (used - meter->base > meter->limit)
        meter->excess = xasprintf("it wrote more than the limit of %s to the disk (maxBuildCache)",
                                  size_format(meter->limit).text);
    else if (is_nearly_full(meter->work))
        meter->excess = xstrdup("the server's disk is nearly full");
}

static void on_measured(void *arg)
{
    struct meter *meter = arg;
    meter->is_measuring = false;
    if (!meter->on_excess)
        meter_free(meter);
    else if (meter->excess)
        meter->on_excess(meter->excess, meter->arg);
    else
        timer_start(meter->pause, CLAMP(meter->effort_ms * PAUSE_PER_EFFORT, SHORTEST_PAUSE_MS,
                                        LONGEST_PAUSE_MS));
}

static void start_measuring(void *arg)
{
    struct meter *meter = arg;
    meter->is_measuring = true;
    work_submit(meter->loop, measure, on_measured, meter);
}

struct meter *meter_new(uv_loop_t *loop, const char *work, const char *cache, int64_t base,
                        int64_t limit, void (*on_excess)(const char *reason, void *arg), void *arg)
{
    struct meter *meter = xmalloc(sizeof *meter);
    *meter = (struct meter){loop, xstrdup(work), xstrdup(cache), base, limit, on_excess, arg};
    meter->pause = timer_new(loop, start_measuring, meter);
    timer_start(meter->pause, SHORTEST_PAUSE_MS);
    return meter;
}

void meter_free(struct meter *meter)
{
    if (!meter)
        return;
    meter->on_excess = NULL;
    if (meter->is_measuring)
        return;
    timer_free(meter->pause);
    free(meter->work);
    free(meter->cache);
    free(meter->excess);
    free(meter);
}
