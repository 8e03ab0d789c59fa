#include "simulator/crowd.h"

#include "base/clock.h"
#include "simulator/dice.h"

#define DURATION_US (10 * MINUTE_US)

enum { RANKS = 1000 };

struct record {
    uint32_t function;
    uint32_t sequence; /* keeps the order of those with the same time */
    struct consultation consultation;
};

struct recording {
    ARRAY_OF(struct record) records;
    uint32_t function;
};

static void on_consultation(const struct consultation *consultation, void *arg)
{
    struct recording *recording = arg;
    struct record record = {recording->function, (uint32_t)recording->records.count, *consultation};
    ARRAY_APPEND(&recording->records, record);
}

static int compare_records(const void *a, const void *b)
{
    const struct record *left = a, *right = b;
    int64_t order = left->consultation.facts.now - right->consultation.facts.now;
    if (order == 0)
        order = (int64_t)left->sequence - right->sequence;
    return (order > 0) - (order < 0);
}

static struct times arrivals_of(struct dice *dice, size_t function)
{
    double mean_gap_us = (double)(1 + function % RANKS) * SECOND_US;
    struct times arrivals = {0};
    for (int64_t at = 0;;) {
        at += (int64_t)(mean_gap_us * dice_gap(dice));
        if (at >= DURATION_US)
            return arrivals;
        ARRAY_APPEND(&arrivals, at);
    }
}

static void replay(const struct recording *recording, size_t functions,
                   struct crowd_outcome *outcome)
{
    AUTO_FREE struct autoscaler *scalers = xmalloc(functions * sizeof *scalers);
    /* Not calloc, whose pages would be faulted in while the clock runs. */
    explicit_bzero(scalers, functions * sizeof *scalers);

    int64_t began = clock_now_us();
    for (size_t i = 0; i < recording->records.count; i++) {
        const struct record *record = &recording->records.items[i];
        const struct consultation *asked = &record->consultation;
        struct autoscaler *scaler = &scalers[record->function];
        if (asked->has_report)
            autoscaler_observe(scaler, asked->facts.now, &asked->report);
        int64_t answer = autoscaler_decide(scaler, &asked->facts).instances;
        outcome->disagreements += answer != asked->answer;
    }
    outcome->elapsed_us = clock_now_us() - began;
    outcome->decisions = recording->records.count;
}

struct crowd_outcome crowd_run(const struct scenario *scenario, size_t functions)
{
    struct recording recording = {0};
    struct scenario recorded = *scenario;
    recorded.on_consultation = on_consultation;
    recorded.arg = &recording;

    struct crowd_outcome outcome = {0};
    struct dice dice = dice_of(scenario->seed);
    for (; recording.function < functions; recording.function++) {
        AUTO_TIMES struct times arrivals = arrivals_of(&dice, recording.function);
        struct outcome unused = simulation_run(&recorded, &policy_kaon, &arrivals);
        outcome_release(&unused);
        outcome.calls += arrivals.count;
    }
    size_t count = recording.records.count;
    if (count > 0)
        qsort(recording.records.items, count, sizeof(struct record), compare_records);
    replay(&recording, functions, &outcome);
    free(recording.records.items);
    return outcome;
}
