/* sizing.h: gives a workload as many instances as its autoscaler wants, as far as the memory budget
 * and its back-offs allow. */
#pragma once

#include "executor/state.h"

/* Asks the autoscaler, and adds or drains instances. True if it would have more than it got. */
bool sizing_apply(struct workload *workload);

/* Has the autoscaler take the present instances to be needed, until reports say otherwise. */
void sizing_assume_busy(struct workload *workload);

/* Starts a container for the revision. NULL if the load has to wait, or has failed already. */
struct cell *sizing_load_cell(struct workload *workload, bool as_template);
