/* figures.h: a trigger controller's metrics. */
#pragma once

#include "metrics/report.h"
#include "triggers/delivery/history.h"

void figures_count_events(struct binding *binding, enum history_outcome outcome, int64_t count);

/* A collector, whose arg is the struct hub. */
void figures_of_hub(struct metrics_report *report, void *arg);
