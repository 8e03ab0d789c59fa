/* workload.h: one revision in use. Carries out the autoscaler's decisions, tries a new revision,
 * replaces containers whose recipe has changed, and backs off from what keeps failing. */
#pragma once

#include "executor/state.h"

/* Takes a reference to the Revision. The function owns the result. */
struct workload *workload_new(struct function *function, json_t *revision);

void workload_touch(struct workload *workload);
void workload_touch_recipe(struct workload *workload);

/* Touches it at that time of clock_now_ms, or sooner. */
void workload_review_at(struct workload *workload, int64_t when);

/* May free the workload. */
void workload_reconcile(struct workload *workload);

/* For driver_ops.adopt; arg is the executor. */
void *workload_claim(const struct container_survivor *survivor, void *arg);

/* Another revision serves from now on. */
void workload_supersede(struct workload *workload);

/* Takes no more instances from the standby, and has another loaded. Its forks serve on. */
void workload_retire_standby(struct workload *workload);

/* From its cells. */
void workload_on_loaded(struct workload *workload, const struct cell *cell);
void workload_on_load_failed(struct workload *workload, const char *cause, bool transient);
void workload_on_held_up(struct workload *workload, const char *cause);
void workload_on_crash(struct workload *workload, const char *cause, int64_t age_us);

/* The function's settings, as they apply to this revision. */
struct scale workload_scale(const struct workload *workload);

/* Instances that serve or are starting, and the last of them; NULL if there is none. */
int64_t workload_live_count(const struct workload *workload);
struct instance *workload_newest_live(const struct workload *workload);

bool workload_is_on_trial(const struct workload *workload);
bool workload_is_loading(const struct workload *workload);

/* Why one of its containers cannot start, or NULL. */
const char *workload_holdup(const struct workload *workload);

/* Whether calls still go to instances with an older recipe. */
bool workload_is_replacing(const struct workload *workload);
