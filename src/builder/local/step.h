/* step.h: one step on this machine, as start and stop in driver.h. */
#pragma once

#include "builder/driver.h"

struct step *step_start(struct runner *runner, const struct step_order *order,
                        const struct step_events *events, void *arg);
void step_stop(struct step *step, const char *reason);
