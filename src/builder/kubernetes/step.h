/* step.h: one step in a pod, as start and stop in driver.h. */
#pragma once

#include "builder/driver.h"

struct step *pod_step_start(struct runner *runner, const struct step_order *order,
                            const struct step_events *events, void *arg);
void pod_step_stop(struct step *step, const char *reason);
