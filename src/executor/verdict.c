#include "executor/verdict.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"

#define USUAL_SHARE 0.9 /* latency is the 90th percentile */
#define ROUNDING 1e-9

enum {
    CERTAINTY = 3,     /* standard errors */
    TELLING_CALLS = 5, /* fewer may be an instance's first, or one bad moment */
    NOISE_US = 20000,  /* a smaller slowdown is the machine's doing, whatever its factor */
    US_PER_MS = 1000,
};

/* How many of some calls were bad, by one measure. */
struct sample {
    int64_t bad, all;
};

enum finding { FINDING_GOOD, FINDING_OPEN, FINDING_BAD };

static double share_of(struct sample sample)
{
    return sample.all ? (double)sample.bad / (double)sample.all : 0;
}

/* The z-test of two proportions, with the correction for continuity that small counts need. */
static bool is_surely_worse(struct sample canary, struct sample stable)
{
    if (!canary.all || !stable.all)
        return false;
    double pooled = share_of((struct sample){canary.bad + stable.bad, canary.all + stable.all});
    double grain = 1 / (double)canary.all + 1 / (double)stable.all;
    double difference = share_of(canary) - share_of(stable) - grain / 2;
    return difference >= CERTAINTY * sqrt(pooled * (1 - pooled) * grain);
}

static enum finding weigh_errors(const struct canary_rules *rules, const struct tally *canary,
                                 const struct tally *stable)
{
    struct sample new = {canary->errors, canary->calls}, old = {stable->errors, stable->calls};
    if (share_of(new) - share_of(old) <= rules->max_errors + ROUNDING)
        return FINDING_GOOD;
    bool has_enough = new.all >= rules->min_calls || new.bad >= TELLING_CALLS;
    return has_enough && is_surely_worse(new, old) ? FINDING_BAD : FINDING_OPEN;
}

int64_t verdict_latency_us(const struct tally *tally)
{
    return tally_quantile_us(tally, USUAL_SHARE);
}

static struct sample slower_than(const struct tally *tally, int64_t limit_us)
{
    return (struct sample){tally_slower_than(tally, limit_us), tally->timed};
}

static enum finding weigh_slow_calls(struct sample slow)
{
    if (share_of(slow) <= 1 - USUAL_SHARE + ROUNDING)
        return FINDING_GOOD;
    return slow.bad >= TELLING_CALLS ? FINDING_BAD : FINDING_OPEN;
}

static enum finding weigh_slowdown(const struct canary_rules *rules, const struct tally *canary,
                                   const struct tally *stable)
{
    if (!stable->timed)
        return FINDING_GOOD;
    int64_t usual_us = verdict_latency_us(stable);
    int64_t limit_us = MAX((int64_t)((double)usual_us * rules->max_slowdown), usual_us + NOISE_US);
    struct sample slow = slower_than(canary, limit_us);
    enum finding finding = weigh_slow_calls(slow);
    if (finding == FINDING_BAD && !is_surely_worse(slow, slower_than(stable, limit_us)))
        return FINDING_OPEN;
    return finding;
}

static enum finding weigh_latency(const struct canary_rules *rules, const struct tally *canary)
{
    if (!rules->max_latency_ms)
        return FINDING_GOOD;
    return weigh_slow_calls(slower_than(canary, rules->max_latency_ms * US_PER_MS));
}

static struct verdict say(enum verdict_kind kind, const char *reason, const char *format, ...)
    PRINTF_LIKE(3, 4);

static struct verdict say(enum verdict_kind kind, const char *reason, const char *format, ...)
{
    struct verdict verdict = {.kind = kind, .reason = reason};
    va_list args;
    va_start(args, format);
    vsnprintf(verdict.message, sizeof verdict.message, format, args);
    va_end(args);
    return verdict;
}

static struct quantity latency_of(const struct tally *tally)
{
    return duration_format((verdict_latency_us(tally) + US_PER_MS - 1) / US_PER_MS);
}

static double percent_failed(const struct tally *tally)
{
    return CANARY_WHOLE * share_of((struct sample){tally->errors, tally->calls});
}

static struct verdict condemn_errors(const struct canary_rules *rules,
                                     const struct evidence *evidence, const struct tally *stable)
{
    const struct tally *canary = &evidence->canary;
    return say(VERDICT_ROLL_BACK, "ErrorRate",
               "at %jd%%, %jd of its %jd calls failed (%.3g%%), against %jd of the old revision's "
               "%jd (%.3g%%); maxErrors allows %g%% more",
               (intmax_t)evidence->weight, (intmax_t)canary->errors, (intmax_t)canary->calls,
               percent_failed(canary), (intmax_t)stable->errors, (intmax_t)stable->calls,
               percent_failed(stable), rules->max_errors * CANARY_WHOLE);
}

/* For a step whose interval is over, and that has had its calls. */
static struct verdict judge_step(const struct canary_rules *rules, const struct evidence *evidence,
                                 const struct tally *stable)
{
    const struct tally *canary = &evidence->canary;
    intmax_t weight = evidence->weight;
    enum finding slowdown = weigh_slowdown(rules, canary, stable);
    enum finding latency = weigh_latency(rules, canary);
    if (slowdown == FINDING_BAD)
        return say(VERDICT_ROLL_BACK, "Latency",
                   "at %jd%%, its p90 latency over %jd calls was %s, against the old revision's "
                   "%s; maxSlowdown allows %g times that",
                   weight, (intmax_t)canary->timed, latency_of(canary).text,
                   latency_of(stable).text, rules->max_slowdown);
    if (latency == FINDING_BAD)
        return say(VERDICT_ROLL_BACK, "Latency",
                   "at %jd%%, its p90 latency over %jd calls was %s; maxLatency allows %s", weight,
                   (intmax_t)canary->timed, latency_of(canary).text,
                   duration_format(rules->max_latency_ms).text);

    if (weigh_errors(rules, canary, stable) == FINDING_OPEN)
        return say(VERDICT_AWAIT_CALLS, "Undecided",
                   "it fails more often than maxErrors allows, but more calls are needed to rule "
                   "out chance");
    if (slowdown == FINDING_OPEN || latency == FINDING_OPEN)
        return say(VERDICT_AWAIT_CALLS, "Undecided",
                   "it is slower than is allowed, but more calls are needed to rule out chance");
    return say(VERDICT_ADVANCE, "Healthy", "at %jd%%, %jd of its %jd calls failed, and p90 was %s",
               weight, (intmax_t)canary->errors, (intmax_t)canary->calls, latency_of(canary).text);
}

/* Errors end it at any moment. Latency is judged only over a whole step, in which the first calls
 * of new instances count for little. */
struct verdict verdict_reach(const struct canary_rules *rules, const struct evidence *evidence)
{
    const struct tally *canary = &evidence->canary;
    const struct tally *stable =
        evidence->stable.calls >= rules->min_calls ? &evidence->stable : &evidence->stable_ever;
    if (weigh_errors(rules, canary, stable) == FINDING_BAD)
        return condemn_errors(rules, evidence, stable);
    if (evidence->elapsed_ms < rules->interval_ms)
        return (struct verdict){VERDICT_WATCH,
                                .review_in_ms = rules->interval_ms - evidence->elapsed_ms};

    struct verdict verdict =
        MIN(canary->calls, stable->calls) >= rules->min_calls
            ? judge_step(rules, evidence, stable)
            : say(VERDICT_AWAIT_CALLS, "TooFewCalls",
                  "it is waiting for calls: each revision needs %jd to be judged",
                  (intmax_t)rules->min_calls);
    if (verdict.kind != VERDICT_AWAIT_CALLS || !rules->deadline_ms)
        return verdict;
    if (evidence->elapsed_ms >= rules->deadline_ms)
        return say(VERDICT_ROLL_BACK, "Deadline",
                   "at %jd%%, it could not be judged within its deadline of %s: it had %jd calls, "
                   "of which %jd failed, and the old revision %jd",
                   (intmax_t)evidence->weight, duration_format(rules->deadline_ms).text,
                   (intmax_t)canary->calls, (intmax_t)canary->errors, (intmax_t)stable->calls);
    verdict.review_in_ms = rules->deadline_ms - evidence->elapsed_ms;
    return verdict;
}
