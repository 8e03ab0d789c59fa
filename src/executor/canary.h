/* canary.h: takes a function's canary through its steps.
 *
 * It only proposes each move, by writing the status, and acts on what the watch then shows. So an
 * operator's word cannot be overruled, and no step is timed that the routers have not been told.
 * Counts are not stored: a new executor begins the present step again. */
#pragma once

#include "executor/state.h"

/* From the watch. function->canary is NULL unless one is under way. */
void canary_follow(struct function *function, const json_t *object);

/* Accepts NULL. */
void canary_free(struct canary *canary);

/* The canary's revision has loaded. */
void canary_begin(struct function *function);

/* Takes a router's tally of calls to the workload, or NULL. */
void canary_count(const struct workload *workload, const json_t *tally);

void canary_reconcile(struct function *function);

/* The percentage of calls that the revision is to take as a canary; else 0. */
int64_t canary_weight(const struct function *function, int64_t revision);

/* Sets canary: the present step's figures. */
void canary_add_figures(const struct function *function, json_t *activity);
