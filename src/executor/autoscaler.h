/* autoscaler.h: how many instances one revision should have.
 *
 * Decisions are a pure function of the load reports and of the times that the caller passes in:
 * nothing here reads a clock, so the same code runs in the simulator. docs/scaling.md has the
 * rules. All zeros is an autoscaler that has seen no load. Times are in milliseconds, from above
 * zero. */
#pragma once

#include "model/scale.h"

/* The sum over all routers. */
struct autoscaler_load {
    int64_t waiting, active; /* calls, now */
    int64_t lag;             /* events that triggers have yet to send, now */
    int64_t calls, busy_us;  /* of the calls that ended since the last report */
    int64_t lasting;         /* of active: WebSockets and event streams, which are in no line */
};

enum { AUTOSCALER_PEAKS = 6 };

struct autoscaler {
    int64_t waiting, active, lasting, lag;
    int64_t busy_at;     /* the last sign of a call */
    int64_t progress_at; /* when a call last ended, or the first of a busy spell began */

    /* Moving averages: calls a second, and calls running. */
    double rate, running;
    int64_t averaged_at;

    /* The most instances needed in each of the last few periods. */
    int64_t peaks[AUTOSCALER_PEAKS];
    int64_t peak_period;
    int64_t surplus_since; /* from when there have been clearly too many instances, or 0 */

    int64_t instances, changed_at; /* as the facts last had it, and since when */
    int64_t unmeasured_limit;      /* how far growth may go while cpu_share is unknown */
};

#define AUTOSCALER_UNKNOWN (-1.0)

struct autoscaler_facts {
    int64_t now;
    const struct scale *scale;
    int64_t slots;     /* calls that an instance takes at once */
    int64_t instances; /* serving or starting */
    double cpus;       /* how many instances can compute at full speed side by side */
    /* The part of its time that an instance lately ran or waited for a CPU, or AUTOSCALER_UNKNOWN.
     */
    double cpu_share;
};

enum autoscaler_reason {
    AUTOSCALER_STEADY,
    AUTOSCALER_BELOW_MIN,
    AUTOSCALER_ABOVE_MAX,
    AUTOSCALER_CONCURRENCY,
    AUTOSCALER_RATE,
    AUTOSCALER_BACKLOG,
    AUTOSCALER_LATENCY,
    AUTOSCALER_MEASURING,
    AUTOSCALER_CPUS_FULL,
    AUTOSCALER_STALLED,
    AUTOSCALER_SURPLUS,
    AUTOSCALER_IDLE,
};

struct autoscaler_decision {
    int64_t instances;
    enum autoscaler_reason reason;
    int64_t needed;       /* by the load of this moment: more than this are idle */
    bool wants_cpu_share; /* a fresh one could change the decision */
    int64_t review_at;    /* when to decide again if no report comes; 0 for never */
};

void autoscaler_observe(struct autoscaler *scaler, int64_t now, const struct autoscaler_load *load);

/* For instances whose past is unknown: counts them as having been needed just now. */
void autoscaler_assume_busy(struct autoscaler *scaler, const struct autoscaler_facts *facts);

/* Takes constant time. Call it after each report, and at review_at. */
struct autoscaler_decision autoscaler_decide(struct autoscaler *scaler,
                                             const struct autoscaler_facts *facts);

/* The reason for the decision just made, in words. The caller frees it. */
char *autoscaler_explain(const struct autoscaler *scaler, const struct autoscaler_facts *facts,
                         const struct autoscaler_decision *decision);
