/* verdict.h: what is to become of a canary, given the calls so far. It reads no clock and keeps no
 * state. docs/canaries.md gives the rules. */
#pragma once

#include "model/canary.h"
#include "model/tally.h"

struct evidence {
    int64_t weight;
    int64_t elapsed_ms;          /* in this step */
    struct tally canary, stable; /* in this step */
    struct tally stable_ever;    /* in all steps, for when this one leaves it too few calls */
};

enum verdict_kind {
    VERDICT_WATCH,       /* the step's interval is not over */
    VERDICT_AWAIT_CALLS, /* it is, but the calls so far do not settle the matter */
    VERDICT_ADVANCE,
    VERDICT_ROLL_BACK,
};

struct verdict {
    enum verdict_kind kind;
    const char *reason;   /* for status.canary */
    char message[256];    /* likewise */
    int64_t review_in_ms; /* when time alone may change it; 0 for never */
};

struct verdict verdict_reach(const struct canary_rules *rules, const struct evidence *evidence);

/* The latency by which revisions are compared. */
int64_t verdict_latency_us(const struct tally *tally);
