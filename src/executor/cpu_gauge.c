#include "executor/cpu_gauge.h"

#include "base/clock.h"

enum {
    FIRST_INTERVAL_MS = 10,
    LONGEST_INTERVAL_MS = 250,
    VALID_MS = 2000,
    SAMPLED_INSTANCES = 4,
};

double cpu_gauge_share(const struct workload *workload, int64_t now)
{
    const struct cpu_gauge *gauge = &workload->cpu;
    bool is_recent = gauge->measured_at && now - gauge->measured_at <= VALID_MS;
    return is_recent ? gauge->share : AUTOSCALER_UNKNOWN;
}

int64_t cpu_gauge_growth(struct cpu_demand before, struct cpu_demand after, int64_t elapsed_us)
{
    /* It shrinks when a thread ends, which says nothing about the rest. */
    if (before.us < 0 || after.us < before.us)
        return -1;
    /* On a busy machine one wait for a CPU can outlast the interval, and is not yet counted. */
    bool never_slept = before.runnable && after.sleeps == before.sleeps;
    return never_slept ? MAX(elapsed_us, after.us - before.us) : after.us - before.us;
}

/* The mean growth in demand of the oldest instances since the last sample, or -1. The young ones
 * are still busy starting. */
static int64_t sample_instances(struct workload *workload, int64_t elapsed_us)
{
    const struct driver_ops *ops = workload->executor->ops;
    int64_t total = 0, compared = 0, sampled = 0;
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node) {
        struct cpu_demand before = instance->cpu_demand;
        instance->cpu_demand.us = -1;
        if (instance->state != INSTANCE_SERVING || sampled++ >= SAMPLED_INSTANCES)
            continue;
        instance->cpu_demand = ops->cpu_demand(instance->cell->container, instance->number);
        int64_t growth = cpu_gauge_growth(before, instance->cpu_demand, elapsed_us);
        if (growth >= 0) {
            total += growth;
            compared++;
        }
    }
    return compared ? total / compared : -1;
}

int64_t cpu_gauge_sample(struct workload *workload, int64_t now)
{
    struct cpu_gauge *gauge = &workload->cpu;
    int64_t now_us = clock_now_us();
    int64_t elapsed_us = now_us - gauge->sampled_at_us;
    if (elapsed_us < gauge->interval_ms * 1000)
        return gauge->sampled_at_us / 1000 + gauge->interval_ms + 1;

    /* After a gap, the instances may have been idle for most of it: that is only a baseline. */
    bool follows_on = elapsed_us <= (gauge->interval_ms + LONGEST_INTERVAL_MS) * 1000;
    int64_t demand_us = sample_instances(workload, elapsed_us);
    gauge->sampled_at_us = now_us;
    if (follows_on && demand_us >= 0) {
        gauge->share = MIN((double)demand_us / (double)elapsed_us, 1.0);
        gauge->measured_at = now;
        gauge->interval_ms = MIN(gauge->interval_ms * 3 / 2, LONGEST_INTERVAL_MS);
    } else {
        gauge->interval_ms = FIRST_INTERVAL_MS;
    }
    return now + gauge->interval_ms + 1;
}
