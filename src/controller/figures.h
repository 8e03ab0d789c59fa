/* figures.h: the controller's own metrics, of the disk and the built-in queue. */
#pragma once

#include "controller/state.h"
#include "metrics/report.h"

/* Has the queue counted anew, and then calls done, which may be NULL, with the same ticket. False,
 * and no call follows, if there is no queue or it is not answering. */
bool figures_survey_queue(struct controller *controller,
                          void (*done)(struct controller *controller, int64_t ticket),
                          int64_t ticket);

/* A collector, whose arg is the struct controller. The queue's figures are the last survey's. */
void figures_of_controller(struct metrics_report *report, void *arg);
