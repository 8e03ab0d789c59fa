/* catalog.h: every metric that any role has. docs/metrics.md lists the same.
 *
 * To add one, give it an id here and a row in catalog.c, and put it from the role's collector. */
#pragma once

#include "base/slice.h"

enum metric_id {
    METRIC_UP,
    METRIC_VERSION,
    METRIC_PROCESS_START,
    METRIC_PROCESS_CPU,
    METRIC_PROCESS_MEMORY,
    METRIC_PROCESS_FDS,
    METRIC_PROCESS_MAX_FDS,

    METRIC_CALLS,
    METRIC_CALL_ERRORS,
    METRIC_CALL_DURATION,
    METRIC_CALL_WAIT,
    METRIC_COLD_CALLS,
    METRIC_CALLS_WAITING,
    METRIC_CALLS_RUNNING,
    METRIC_REFUSED,
    METRIC_UNMATCHED,

    METRIC_STARTS,
    METRIC_START_DURATION,
    METRIC_INSTANCE_FAILURES,
    METRIC_INSTANCES,
    METRIC_FUNCTION_MEMORY,
    METRIC_FUNCTION_CPU,
    METRIC_FUNCTIONS,
    METRIC_FROZEN,
    METRIC_POOL,
    METRIC_MEMORY_USED,
    METRIC_MEMORY_BUDGET,

    METRIC_EVENTS,
    METRIC_LAG,
    METRIC_TRIGGER_CONNECTED,

    METRIC_QUEUE_EVENTS,
    METRIC_DEAD_LETTERS,
    METRIC_QUEUE_USED,
    METRIC_QUEUE_LIMIT,
    METRIC_DISK_FREE,
    METRIC_DISK_SIZE,

    METRIC_BUILDS,
    METRIC_BUILD_DURATION,
    METRIC_BUILDS_WAITING,
    METRIC_BUILDS_RUNNING,

    METRIC_COUNT,
};

enum metric_type { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM };

enum { METRIC_MOST_LABELS = 3 };

struct metric {
    const char *name;
    /* Ends with NULL. If it is a namespace's metric, "namespace" comes first. */
    const char *labels[METRIC_MOST_LABELS + 1];
    const char *help;
    enum metric_type type;
    bool is_time; /* it is kept in microseconds, and shown in seconds */
};

extern const struct metric metric_catalog[METRIC_COUNT];

/* METRIC_COUNT if there is none of that name. */
enum metric_id metric_named(struct slice name);

bool metric_has_namespace(const struct metric *metric);
