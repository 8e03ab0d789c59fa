/* processes.h: the instances of a container that has loaded, and what each of them uses. */
#pragma once

#include "executor/kubernetes/tenant.h"

/* For one that is known to run. */
void processes_add(struct container *container, int64_t number);
void processes_release(struct container *container);

/* For driver_ops. The last two give what the gate last said, and ask it again. */
int processes_fork(struct container *container, struct container_fork *ret, struct error *err);
void processes_stop(struct container *container, int64_t number);
void processes_set_frozen(struct container *container, bool frozen);
int64_t processes_memory(const struct container *container, int64_t number);
struct cpu_demand processes_cpu_demand(const struct container *container, int64_t number);
int64_t processes_cpu_time(const struct container *container, int64_t number);

void processes_on_message(struct container *container, const json_t *message);

/* Makes good what was lost, in either direction, while the connection was down. */
void processes_on_state(struct container *container, const json_t *state);
