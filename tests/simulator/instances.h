/* instances.h: simulated instances, their slots, and the CPUs that they share. */
#pragma once

#include "simulator/world.h"

/* Starts instances, or drains the newest. Those that drain still count towards max. */
void instances_resize(struct world *world, int64_t wanted);

/* Frees the instance at once if it has no calls. */
void instances_drain(struct world *world, struct instance *instance);

/* When one is next ready, or a call next ends or stops computing. */
int64_t instances_next_event(const struct world *world);

/* Lets time pass, no further than the next event. */
void instances_advance(struct world *world, int64_t elapsed_us);

/* Gives the call the slot that a router would. There must be an idle one. */
void instances_begin_call(struct world *world, const struct call *call);

/* Frees the slot, and its instance if that has now drained. */
void instances_end_call(struct world *world, struct slot *slot);
