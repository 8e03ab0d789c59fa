/* canary.h: a Function's spec.canary and status.canary, as docs/canaries.md describes them.
 *
 *     PENDING ──► RUNNING ──► PROMOTED
 *        │           │           ▲ only by hand
 *        └───────────┴──► ROLLED_BACK
 *
 * The controller makes a revision a canary, routers split and count its calls, and the executor
 * judges the counts. The stored status alone says how things stand. */
#pragma once

#include "model/schema.h"

enum { CANARY_MOST_STEPS = 20, CANARY_WHOLE = 100 };

struct canary_rules {
    int64_t steps[CANARY_MOST_STEPS]; /* rising percentages; the last is CANARY_WHOLE */
    int64_t interval_ms, min_calls;
    double max_errors;      /* as a share of calls, beyond the old revision's */
    double max_slowdown;    /* times the old revision's latency */
    int64_t max_latency_ms; /* 0 for no limit */
    int64_t deadline_ms;    /* for one step; 0 for none */
};

extern const struct schema canary_fields[];

/* The function has passed validation, so this cannot fail. */
struct canary_rules canary_rules_read(const json_t *function);

/* The first step above weight. */
int64_t canary_next_weight(const struct canary_rules *rules, int64_t weight);

enum canary_phase {
    CANARY_NONE,
    CANARY_PENDING, /* it has yet to be built and to load */
    CANARY_RUNNING,
    CANARY_PROMOTED,
    CANARY_ROLLED_BACK,
};

/* Borrows from the Function. */
struct canary_status {
    enum canary_phase phase;
    int64_t revision, weight;
    const char *reason, *message;
};

struct canary_status canary_status_read(const json_t *function);

/* A merge patch for status.canary, which the caller owns. */
json_t *canary_status_patch(const struct canary_status *status);

static inline bool canary_is_under_way(enum canary_phase phase)
{
    return phase == CANARY_PENDING || phase == CANARY_RUNNING;
}
