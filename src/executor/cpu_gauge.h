/* cpu_gauge.h: measures how much of their time a workload's instances want a CPU. It only looks
 * while the autoscaler would add instances, and less often the longer that goes on. */
#pragma once

#include "executor/state.h"

/* For autoscaler_facts: AUTOSCALER_UNKNOWN without a recent measurement. */
double cpu_gauge_share(const struct workload *workload, int64_t now);

/* For how long an instance wanted a CPU between two samples, or -1 if they do not tell. */
int64_t cpu_gauge_growth(struct cpu_demand before, struct cpu_demand after, int64_t elapsed_us);

/* Takes a sample if one is due. Returns when the next is. */
int64_t cpu_gauge_sample(struct workload *workload, int64_t now);
