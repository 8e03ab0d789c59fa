/* usage.h: what an instance uses, from its cgroup or else from /proc. See driver.h. */
#pragma once

#include "executor/local/local.h"

int64_t usage_memory(const struct container *container, int64_t instance);
struct cpu_demand usage_cpu_demand(const struct container *container, int64_t instance);
int64_t usage_cpu_time(const struct container *container, int64_t instance);
