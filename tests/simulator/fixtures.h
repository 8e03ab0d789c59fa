/* fixtures.h: what the simulator's tests share. */
#pragma once

#include "simulator/arrivals.h"
#include "simulator/simulation.h"
#include "unit.h"

/* Every call takes the same time, so that the right answers can be worked out. */
static inline struct scenario exact_scenario(int64_t service_us)
{
    struct scenario scenario = simulation_default_scenario();
    scenario.service_us = service_us;
    scenario.variation = 0;
    scenario.scale.max = 100;
    return scenario;
}

static inline void add_burst(struct times *arrivals, int64_t at, size_t calls)
{
    for (size_t i = 0; i < calls; i++)
        ARRAY_APPEND(arrivals, at);
}

static inline struct outcome run_burst(const struct scenario *scenario, const struct policy *policy,
                                       size_t calls)
{
    AUTO_TIMES struct times arrivals = {0};
    add_burst(&arrivals, 0, calls);
    return simulation_run(scenario, policy, &arrivals);
}

static inline struct outcome run_steady(const struct scenario *scenario,
                                        const struct policy *policy, int64_t seconds,
                                        struct traffic traffic)
{
    const struct pattern steady = {"steady", 1, {{seconds, 1, 1}}};
    AUTO_TIMES struct times arrivals = arrivals_generate(&steady, &traffic);
    return simulation_run(scenario, policy, &arrivals);
}

static inline int64_t instances_at(const struct outcome *outcome, int64_t time)
{
    int64_t instances = 0;
    for (size_t i = 0; i < outcome->changes.count && outcome->changes.items[i].at <= time; i++)
        instances = outcome->changes.items[i].instances;
    return instances;
}

static inline struct change last_change(const struct outcome *outcome)
{
    assert_true(outcome->changes.count > 0);
    return outcome->changes.items[outcome->changes.count - 1];
}

static inline int64_t longest(const struct times *times)
{
    return times_percentile(times, 100);
}
