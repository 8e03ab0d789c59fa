/* scale.h: the settings of a stored Function that make no revision, with defaults filled in. */
#pragma once

#include "base/clock.h"
#include "base/json.h"

/* Longer than any call may wait, load and run. Those who call through a router wait this long, so
 * that it is the router that times a call out. */
#define SCALE_LONGEST_CALL_MS (73 * HOUR_MS)

enum scale_metric { SCALE_CONCURRENCY, SCALE_RPS, SCALE_BACKLOG, SCALE_LATENCY };

/* By enum scale_metric; ends with NULL. */
extern const char *const scale_metric_names[];

struct scale {
    int64_t min, max;
    int64_t concurrency; /* 0 leaves it to the runtime */
    int64_t idle_ms;
    enum scale_metric metric;
    double target; /* for each instance, but milliseconds for latency; 0 for the default */
    int64_t queue; /* calls that may wait, at each router */
    int64_t queue_timeout_ms;
};

/* The object has passed validation, so this cannot fail. */
struct scale scale_read(const json_t *function);
