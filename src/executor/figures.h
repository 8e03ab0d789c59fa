/* figures.h: the executor's metrics. */
#pragma once

#include "executor/state.h"

enum failure_reason {
    FAILURE_CRASHED,
    FAILURE_OUT_OF_MEMORY,
    FAILURE_LOAD_FAILED,
    FAILURE_REASONS,
};

/* Offers the figures to scrapes, and to the controller's history of usage. */
void figures_prepare(struct executor *executor);

/* kind is a Kaon-Start. */
void figures_count_start(struct function *function, const char *kind, int64_t us);
void figures_count_failure(struct function *function, enum failure_reason reason);

/* To be called when the function has gained or lost an instance. */
void figures_count_instances(const struct function *function, int64_t change);

/* Adds what the instance has used since the last look to its function's CPU time. A scrape looks,
 * and so must whoever stops an instance. */
void figures_count_cpu(struct instance *instance);
