/* history.h: the last few things that happened to a function, for `kaon status`. */
#pragma once

#include "executor/state.h"

/* A decision that repeats the last one's outcome and kind is not noted again. */
void history_add_decision(const struct workload *workload, int64_t from, int64_t to, int kind,
                          const char *reason);

/* wanted_at_us is when the start was decided on; phases are the last part of the time since. */
void history_add_start(const struct workload *workload, const char *kind, bool is_template,
                       int64_t wanted_at_us, const struct container_phases *phases);

/* Also writes it to the function's log. instance may be NULL. */
void history_add_failure(const struct workload *workload, const char *instance,
                         const char *message);

/* Writes one of the platform's lines to the function's log. instance and request may be NULL. */
void history_log(const struct workload *workload, const char *instance, const char *request,
                 const char *message);

/* Sets decisions, starts and failures. */
void history_describe(const struct function *function, json_t *activity);

void history_free(struct history *history);
