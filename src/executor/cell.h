/* cell.h: a workload's containers, and the instances in them: how they begin and how they end. */
#pragma once

#include "executor/state.h"

extern const struct container_events cell_events;

/* Begins to load the workload's recipe. Borrows files. */
struct cell *cell_start(struct workload *workload, json_t *files, bool as_template);

/* Takes over a container of an earlier executor. NULL if it is of no use. */
struct cell *cell_adopt(struct workload *workload, const struct container_survivor *survivor);

/* Forks the template, or puts the cell's own process to work, now or when it has loaded. */
int cell_add_instance(struct cell *cell, struct error *err);

/* Whether it is to be replaced: its recipe is an old one, or it is leaving. */
bool cell_is_stale(const struct cell *cell);
void cell_freeze(struct cell *cell);
void cell_stop(struct cell *cell);

/* Sends it no more calls. Once the running ones have ended, it is stopped or kept as a spare. */
void instance_drain(struct instance *instance);

/* The same for one that cannot be trusted again. */
void instance_condemn(struct instance *instance);

/* Finishes the drain, if every slot is back. May free the instance. */
void instance_settle(struct instance *instance);

static inline bool instance_is_live(const struct instance *instance)
{
    return instance->state == INSTANCE_STARTING || instance->state == INSTANCE_SERVING;
}
