/* crowd.h: what a decision costs when there are many functions.
 *
 * Each function is simulated, and all that its autoscaler is told and asked is recorded. The
 * records are then played to fresh autoscalers in the order of time, as an executor would meet
 * them, and only that is timed. */
#pragma once

#include "simulator/simulation.h"

struct crowd_outcome {
    size_t calls, decisions;
    size_t disagreements; /* answers that differ the second time; a pure autoscaler has none */
    int64_t elapsed_us;
};

/* Ten minutes of calls. In each thousand functions, the nth is called once in n seconds. */
struct crowd_outcome crowd_run(const struct scenario *scenario, size_t functions);
