/* turns.h: loads take turns at the CPUs, so that a crowd of them does not make each one slow. Those
 * that a call waits for go first. All zeros is no load and nobody waiting. */
#pragma once

#include "executor/state.h"

struct turns {
    struct list loading;                      /* cells that have one, oldest first */
    struct list queued, queued_in_background; /* workloads */
};

/* True if the workload may load now. If not, it keeps its place in line. */
bool turns_ask(struct turns *turns, struct workload *workload, bool in_background);

/* Touches the workload that is next in line. */
void turns_wake_next(const struct turns *turns);

/* Ends the turns of loads that sleep or have had long enough. They load on. */
void turns_end_overdue(struct turns *turns);

static inline bool turns_anyone_waits(const struct turns *turns)
{
    return turns->queued.length + turns->queued_in_background.length > 0;
}
