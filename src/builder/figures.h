/* figures.h: the builder's metrics. */
#pragma once

#include "metrics/report.h"

enum build_result { RESULT_SUCCEEDED, RESULT_FAILED, RESULT_CANCELLED, RESULT_COUNT };

struct build_figures {
    int64_t results[RESULT_COUNT];
    struct histogram duration;
};

void figures_count_build(struct build_figures *figures, enum build_result result, int64_t ms);

/* A collector, whose arg is the struct site. */
void figures_of_builder(struct metrics_report *report, void *arg);
