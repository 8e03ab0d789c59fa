/* function.h: follows each Function, tries its newest revision, and reports the outcome.
 *
 * A new revision is on trial until it has loaded once. Only then is it written to the function's
 * status as ready, which is what turns the routers to it; or, if it is a canary, handed to
 * canary.h. */
#pragma once

#include "executor/state.h"

/* From the watch. */
void function_put(struct executor *executor, const json_t *object);
void function_remove(struct executor *executor, const char *namespace, const char *name);
void function_put_revision(struct executor *executor, const json_t *object);
void function_remove_revision(struct executor *executor, const char *namespace, const char *name);

void function_touch(struct function *function);

/* May free the function. */
void function_reconcile(struct function *function);

/* Finds or makes the workload. NULL if the function is deleted or has no such revision, built. */
struct workload *function_workload(struct function *function, int64_t revision);

enum absence { ABSENCE_NOT_KNOWN_YET, ABSENCE_GONE, ABSENCE_BUILDING, ABSENCE_NOT_BUILT };

/* The same for "UID@REVISION". With NULL it sets *ret_absence, unless that is NULL. */
struct workload *function_workload_of_target(struct executor *executor, const char *target,
                                             enum absence *ret_absence);

bool function_is_trying(const struct function *function, int64_t revision);

/* Reports that the revision cannot be tried for now, and why. The trial goes on. */
void function_hold_up_trial(struct function *function, const char *cause);

/* Adds a patch for status.canary, which it takes, to what is yet to be stored. */
void function_report_canary(struct function *function, json_t *patch);

/* Ends the trial. failure is NULL if the revision loaded. */
void function_conclude_trial(struct function *function, const char *failure);
