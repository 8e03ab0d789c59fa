/* simulation.h: one function's calls, played against a scaling policy on simulated time.
 * docs/simulator.md describes the model. The same inputs always give the same outcome. */
#pragma once

#include "executor/autoscaler.h"
#include "simulator/times.h"

/* What Kaon's autoscaler was told and asked at one moment, and its answer. */
struct consultation {
    bool has_report;
    struct autoscaler_load report;
    struct autoscaler_facts facts;
    int64_t answer;
};

struct scenario {
    struct scale scale;
    int64_t slots; /* of an instance */
    int64_t routers;
    int64_t cpus;
    int64_t start_us;
    int64_t service_us; /* of a call that shares no CPU, on average */
    double variation;   /* a call takes up to this fraction more or less */
    double computing;   /* the fraction of a call that needs a CPU; it sleeps for the rest */
    int64_t seed;

    /* A call goes to the least busy instance, and not to the slot that came free last. */

    /* If not 0, arrivals are a trigger's events: it sends this many at once, and the rest lag. */
    int64_t trigger_window;

    /* Optional. */
    void (*on_consultation)(const struct consultation *consultation, void *arg);
    void *arg;
};

/* From this moment there are so many instances, serving or starting. */
struct change {
    int64_t at, instances;
};

struct outcome {
    struct times waits;     /* from arrival to a slot; sorted */
    struct times latencies; /* from arrival to the end; sorted */
    int64_t met_start;      /* calls that came before their instance was ready */
    int64_t starts;
    int64_t most_instances;  /* at once, with those that drain */
    double instance_seconds; /* from the start of each until it has drained */
    double frozen_seconds;   /* for which a template was kept */
    ARRAY_OF(struct change) changes;
};

struct policy;
extern const struct policy policy_kaon, policy_keep_alive, policy_knative;

/* A function with Kaon's defaults for Python, whose calls sleep. */
struct scenario simulation_default_scenario(void);

/* Runs for long enough after the last arrival that every policy has scaled down. */
struct outcome simulation_run(const struct scenario *scenario, const struct policy *policy,
                              const struct times *arrivals);

void outcome_release(struct outcome *outcome);
#define AUTO_OUTCOME CLEANUP(outcome_release)
