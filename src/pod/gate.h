/* gate.h: the outward half of the agent, in a function's pod. It is the pod's only listener, and is
 * out of the function's reach in a container of its own. */
#pragma once

#include "base/error.h"

/* Returns after SIGTERM, once the running calls have ended and the last logs have left. */
int gate_run(struct error *err);

/* The same beside a ready-made image. */
int gate_run_for_image(struct error *err);
