#include "executor/autoscaler.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"

enum {
    AVERAGE_MS = 2000, /* the time constant of the moving averages */
    REPORT_MS = 250,   /* the longest spell that one report covers */
    LONGEST_WINDOW_MS = 60000,
    PATIENT_WINDOWS = 4, /* how long a small surplus is kept */
    SHORTEST_STALL_MS = 2000,
    DEFAULT_RATE = 100,
    DEFAULT_LATENCY_MS = 100,
};

/* An average that is this fraction of an instance over its target does not call for another. */
#define TOLERANCE 0.1

/* Instances go only when the peak need is at most this part of them. */
#define SHRINK_BELOW 0.8

/* For latency, the part of its time that an instance should want a CPU: when calls are too slow,
 * and when they are not. The gap between the two keeps the count from swinging. */
#define RELIEVED_SHARE 0.5
#define COMFORTABLE_SHARE 0.7

static void age_averages(struct autoscaler *scaler, int64_t now)
{
    double weight = exp((double)(scaler->averaged_at - now) / AVERAGE_MS);
    scaler->rate *= weight;
    scaler->running *= weight;
    scaler->averaged_at = now;
}

void autoscaler_observe(struct autoscaler *scaler, int64_t now, const struct autoscaler_load *load)
{
    bool was_busy = scaler->waiting + scaler->active + scaler->lag > 0;

    /* The calls ended all through the spell, so on average they have aged by half of it. */
    double spell = (double)MIN(now - scaler->busy_at, REPORT_MS);
    double weight = exp(-spell / 2 / AVERAGE_MS) / AVERAGE_MS;
    age_averages(scaler, now);
    scaler->rate += weight * 1000 * (double)load->calls;
    scaler->running += weight * (double)load->busy_us / 1000;

    bool only_lasted = scaler->active == scaler->lasting && scaler->waiting == 0;
    if (load->calls > 0 || scaler->active == 0 || only_lasted)
        scaler->progress_at = now;
    if (was_busy || load->calls + load->waiting + load->active + load->lag > 0)
        scaler->busy_at = now;
    scaler->waiting = load->waiting;
    scaler->active = load->active;
    scaler->lasting = load->lasting;
    scaler->lag = load->lag;
}

/* A trigger already sends all that its concurrency and order allow, so more instances cannot take
 * its lag. That only keeps one awake, unless the function asks to follow the backlog. */
static int64_t demand_of(const struct autoscaler *scaler)
{
    int64_t calls = scaler->waiting + scaler->active;
    return calls > 0 ? calls : scaler->lag > 0;
}

static bool is_idle(const struct autoscaler *scaler, const struct autoscaler_facts *facts)
{
    return demand_of(scaler) == 0 && facts->now - scaler->busy_at >= facts->scale->idle_ms;
}

static double average_service_ms(const struct autoscaler *scaler)
{
    return scaler->rate > 0 ? 1000 * scaler->running / scaler->rate : 0;
}

/* How long a call takes. Calls that have yet to end count for as long as they are known to have
 * run: a router is in no hurry to report an end. */
static double service_ms(const struct autoscaler *scaler, int64_t now)
{
    bool some_run = scaler->active > scaler->lasting;
    double unfinished = some_run ? (double)(now - REPORT_MS - scaler->progress_at) : 0;
    return fmax(average_service_ms(scaler), unfinished);
}

static double target_of(const struct autoscaler_facts *facts)
{
    double target = facts->scale->target;
    switch (facts->scale->metric) {
    case SCALE_RPS:
        return target > 0 ? target : DEFAULT_RATE;
    case SCALE_LATENCY:
        return target > 0 ? target : DEFAULT_LATENCY_MS;
    case SCALE_BACKLOG:
        return target > 0 ? target : (double)facts->slots;
    default:
        return target > 0 ? fmin(target, (double)facts->slots) : (double)facts->slots;
    }
}

static int64_t round_up(double instances)
{
    return (int64_t)ceil(fmin(fmax(instances, 0), INT32_MAX));
}

/* With a target below the slots no call waits, so there are only routine reports to go by, and
 * they can fall in step with regular traffic and always count low. The average may add one. */
static int64_t need_for_concurrency(const struct autoscaler *scaler,
                                    const struct autoscaler_facts *facts)
{
    double target = target_of(facts);
    int64_t sampled = round_up((double)demand_of(scaler) / target);
    bool counts_low = target < (double)facts->slots && sampled > 0 &&
                      round_up(scaler->running / target - TOLERANCE) > sampled;
    return sampled + counts_low;
}

/* For calls of which an instance can have so many each. A lasting one takes a whole slot. */
static int64_t need_for_lines(const struct autoscaler *scaler, const struct autoscaler_facts *facts,
                              int64_t calls, double each)
{
    return round_up((double)(calls - scaler->lasting) / each +
                    (double)scaler->lasting / (double)facts->slots);
}

/* A slot can have a line of calls, as long as the last of them still ends in time. */
static int64_t need_to_end_within(const struct autoscaler *scaler,
                                  const struct autoscaler_facts *facts, double deadline_ms)
{
    double service = service_ms(scaler, facts->now);
    double line = service > 0 && scaler->rate > 0 ? fmax(floor(deadline_ms / service), 1) : 1;
    return need_for_lines(scaler, facts, demand_of(scaler), (double)facts->slots * line);
}

static bool watches_crowding(const struct autoscaler *scaler, const struct autoscaler_facts *facts)
{
    return facts->scale->metric == SCALE_LATENCY && facts->slots > 1 && scaler->active > 0;
}

/* Calls that share an instance slow one another without ever queueing, but only if they compute:
 * no number of instances hurries one that sleeps. */
static int64_t need_for_crowding(const struct autoscaler *scaler,
                                 const struct autoscaler_facts *facts)
{
    if (!watches_crowding(scaler, facts) || facts->cpu_share < 0)
        return 0;
    double computing = (double)facts->instances * facts->cpu_share;
    int64_t need = MIN(round_up(computing / COMFORTABLE_SHARE), facts->instances);

    bool has_settled = facts->now - scaler->changed_at >= AVERAGE_MS;
    if (!has_settled || service_ms(scaler, facts->now) <= target_of(facts))
        return need;
    double most = fmin((double)scaler->active, facts->cpus);
    return MAX(need, round_up(fmin(computing / RELIEVED_SHARE, most)));
}

/* What the load of this moment calls for. */
static int64_t need_now(const struct autoscaler *scaler, const struct autoscaler_facts *facts,
                        enum autoscaler_reason *ret_reason)
{
    switch (facts->scale->metric) {
    case SCALE_RPS: {
        /* A rate takes seconds to show, and calls that wait can spare only a moment. */
        bool awake = facts->instances > 0 || demand_of(scaler) > 0;
        int64_t for_rate = awake ? round_up(scaler->rate / target_of(facts) - TOLERANCE) : 0;
        int64_t for_calls = need_to_end_within(scaler, facts, DEFAULT_LATENCY_MS);
        *ret_reason = for_rate >= for_calls ? AUTOSCALER_RATE : AUTOSCALER_CONCURRENCY;
        return MAX(for_rate, for_calls);
    }
    case SCALE_BACKLOG: {
        int64_t backlog = scaler->waiting + scaler->active + scaler->lag;
        *ret_reason = AUTOSCALER_BACKLOG;
        return need_for_lines(scaler, facts, backlog, (double)facts->slots + target_of(facts));
    }
    case SCALE_LATENCY: {
        int64_t for_calls = need_to_end_within(scaler, facts, target_of(facts));
        int64_t for_crowding = need_for_crowding(scaler, facts);
        *ret_reason = AUTOSCALER_LATENCY;
        return MAX(for_calls, for_crowding);
    }
    default:
        *ret_reason = AUTOSCALER_CONCURRENCY;
        return need_for_concurrency(scaler, facts);
    }
}

/* Reports are samples, and can miss short calls; the average does not. It only keeps instances,
 * since one long call that ends makes it jump. */
static int64_t need_on_average(const struct autoscaler *scaler,
                               const struct autoscaler_facts *facts)
{
    bool by_concurrency = facts->scale->metric == SCALE_CONCURRENCY;
    double each = by_concurrency ? target_of(facts) : (double)facts->slots;
    return MIN(round_up(scaler->running / each - TOLERANCE), facts->instances);
}

static int64_t window_ms(const struct autoscaler_facts *facts)
{
    return MIN(facts->scale->idle_ms, LONGEST_WINDOW_MS);
}

static int64_t period_ms(const struct autoscaler_facts *facts)
{
    return MAX(window_ms(facts) / (AUTOSCALER_PEAKS - 1), 1);
}

/* Notes the need, and returns the greatest of the window. */
static int64_t track_peak(struct autoscaler *scaler, const struct autoscaler_facts *facts,
                          int64_t need)
{
    int64_t period = facts->now / period_ms(facts);
    int64_t passed = period - scaler->peak_period;
    for (int64_t i = 0; i < AUTOSCALER_PEAKS && (i < passed || passed < 0); i++)
        scaler->peaks[(period + AUTOSCALER_PEAKS - i) % AUTOSCALER_PEAKS] = 0;
    scaler->peak_period = period;

    int64_t *current = &scaler->peaks[period % AUTOSCALER_PEAKS];
    *current = MAX(*current, need);

    int64_t peak = 0;
    for (size_t i = 0; i < AUTOSCALER_PEAKS; i++)
        peak = MAX(peak, scaler->peaks[i]);
    return peak;
}

void autoscaler_assume_busy(struct autoscaler *scaler, const struct autoscaler_facts *facts)
{
    scaler->busy_at = facts->now;
    track_peak(scaler, facts, facts->instances);
}

/* An instance that wants a CPU for a share s of its time needs 1/s - 1 others to keep one full.
 * Past that, more instances only take turns. */
static int64_t useful_instances(const struct autoscaler *scaler,
                                const struct autoscaler_facts *facts)
{
    int64_t cpus = round_up(facts->cpus);
    if (facts->cpu_share < 0)
        return MAX(scaler->unmeasured_limit, cpus);
    return MAX(round_up(facts->cpus / fmax(facts->cpu_share, 1e-9) - TOLERANCE), cpus);
}

/* Changes are noted once they show in the facts. The caller may ask twice before it acts, or be
 * unable to act, and must get the same answer again. */
static void note_facts(struct autoscaler *scaler, const struct autoscaler_facts *facts)
{
    if (facts->instances != scaler->instances)
        scaler->changed_at = facts->now;
    scaler->instances = facts->instances;

    /* Only a measurement raises the limit, or calls that come one by one would each move it. */
    scaler->unmeasured_limit =
        MIN(useful_instances(scaler, facts), facts->instances + round_up(facts->cpus));
}

/* A silence that calls of the usual length do not explain. */
static int64_t stall_ms(const struct autoscaler *scaler)
{
    return MAX(round_up(2 * average_service_ms(scaler)), SHORTEST_STALL_MS);
}

static void limit_by_cpus(const struct autoscaler *scaler, const struct autoscaler_facts *facts,
                          struct autoscaler_decision *decision)
{
    int64_t useful = MAX(useful_instances(scaler, facts), facts->scale->min);
    decision->wants_cpu_share |= decision->instances > round_up(facts->cpus);
    if (decision->instances <= useful)
        return;

    decision->instances = MAX(useful, facts->instances);
    decision->reason = facts->cpu_share >= 0 ? AUTOSCALER_CPUS_FULL : AUTOSCALER_MEASURING;

    /* But calls that compute for long must not shut out the rest for good. */
    if (decision->instances == facts->instances && scaler->waiting > 0 &&
        facts->now - MAX(scaler->progress_at, scaler->changed_at) >= stall_ms(scaler)) {
        decision->instances++;
        decision->reason = AUTOSCALER_STALLED;
    }
}

static void track_surplus(struct autoscaler *scaler, const struct autoscaler_facts *facts,
                          int64_t peak)
{
    if (facts->instances == 0 || (double)peak > SHRINK_BELOW * (double)facts->instances)
        scaler->surplus_since = 0;
    else if (scaler->surplus_since == 0)
        scaler->surplus_since = facts->now;
}

/* Under a steady load, chance alone moves one window's peak by a third from the next one's. So
 * only a surplus of more than half goes after one window, and a smaller one must last. */
static bool surplus_should_go(const struct autoscaler *scaler, const struct autoscaler_facts *facts,
                              int64_t peak)
{
    if (scaler->surplus_since == 0 || facts->now - scaler->changed_at < period_ms(facts))
        return false;
    return 2 * peak < facts->instances ||
           facts->now - scaler->surplus_since >= PATIENT_WINDOWS * window_ms(facts);
}

static void consider_shrinking(const struct autoscaler *scaler,
                               const struct autoscaler_facts *facts, int64_t peak,
                               struct autoscaler_decision *decision)
{
    const struct scale *scale = facts->scale;
    int64_t keep = MAX(MAX(peak, scale->min), 1);
    if (is_idle(scaler, facts)) {
        decision->instances = scale->min;
        decision->reason = AUTOSCALER_IDLE;
    } else if (keep < facts->instances && surplus_should_go(scaler, facts, peak)) {
        decision->instances = keep + (facts->instances - keep) / 2;
        decision->reason = AUTOSCALER_SURPLUS;
    }
}

static int64_t next_review(const struct autoscaler *scaler, const struct autoscaler_facts *facts,
                           const struct autoscaler_decision *decision)
{
    if (demand_of(scaler) > 0)
        return facts->now + REPORT_MS;
    if (decision->instances <= facts->scale->min)
        return 0;
    int64_t idle_at = scaler->busy_at + facts->scale->idle_ms;
    return decision->instances > 1 ? MIN(idle_at, facts->now + period_ms(facts)) : idle_at;
}

struct autoscaler_decision autoscaler_decide(struct autoscaler *scaler,
                                             const struct autoscaler_facts *facts)
{
    const struct scale *scale = facts->scale;
    age_averages(scaler, facts->now);
    note_facts(scaler, facts);

    enum autoscaler_reason signal;
    int64_t wanted = need_now(scaler, facts, &signal);
    int64_t need = is_idle(scaler, facts) ? 0 : MIN(wanted, scale->max);
    int64_t peak = track_peak(scaler, facts, MAX(need, need_on_average(scaler, facts)));
    track_surplus(scaler, facts, peak);

    struct autoscaler_decision decision = {
        .instances = facts->instances,
        .needed = need,
        .wants_cpu_share = watches_crowding(scaler, facts),
    };
    if (facts->instances > scale->max) {
        decision.instances = scale->max;
        decision.reason = AUTOSCALER_ABOVE_MAX;
    } else if (need > MAX(facts->instances, scale->min)) {
        decision.instances = need;
        decision.reason = signal;
        limit_by_cpus(scaler, facts, &decision);
    } else if (facts->instances < scale->min) {
        decision.instances = scale->min;
        decision.reason = AUTOSCALER_BELOW_MIN;
    } else if (facts->instances > scale->min) {
        consider_shrinking(scaler, facts, peak, &decision);
    }
    decision.review_at = next_review(scaler, facts, &decision);
    return decision;
}

char *autoscaler_explain(const struct autoscaler *scaler, const struct autoscaler_facts *facts,
                         const struct autoscaler_decision *decision)
{
    const struct scale *scale = facts->scale;
    AUTO_FREE char *load = xasprintf("%" PRId64 " running and %" PRId64 " waiting", scaler->active,
                                     scaler->waiting + scaler->lag);
    const char *capped = decision->instances == scale->max ? "; that is the max" : "";

    switch (decision->reason) {
    case AUTOSCALER_BELOW_MIN:
        return xasprintf("min is %" PRId64, scale->min);
    case AUTOSCALER_ABOVE_MAX:
        return xasprintf("max is %" PRId64, scale->max);
    case AUTOSCALER_CONCURRENCY: {
        double each = scale->metric == SCALE_CONCURRENCY ? target_of(facts) : (double)facts->slots;
        return xasprintf("concurrency: %s, at %g for each instance%s", load, each, capped);
    }
    case AUTOSCALER_RATE:
        return xasprintf("rps: %.1f calls a second, at %g for each instance%s", scaler->rate,
                         target_of(facts), capped);
    case AUTOSCALER_BACKLOG:
        return xasprintf("backlog: %s, where %g may wait for each instance%s", load,
                         target_of(facts), capped);
    case AUTOSCALER_LATENCY:
        return xasprintf("latency: %s, at %.0f ms a call against a target of %g ms%s", load,
                         service_ms(scaler, facts->now), target_of(facts), capped);
    case AUTOSCALER_MEASURING:
        return xasprintf("%s: %s; one for each CPU until it is known whether more would help",
                         scale_metric_names[scale->metric], load);
    case AUTOSCALER_CPUS_FULL:
        return xasprintf("%s: %s, but more instances would not help: the CPUs are full",
                         scale_metric_names[scale->metric], load);
    case AUTOSCALER_STALLED:
        return xasprintf("%s, and no call has ended for %s", load,
                         duration_format(stall_ms(scaler)).text);
    case AUTOSCALER_SURPLUS:
        return xasprintf("fewer were needed over the last %s",
                         duration_format(window_ms(facts)).text);
    case AUTOSCALER_IDLE:
        return xasprintf("idle for %s", duration_format(scale->idle_ms).text);
    default:
        return xstrdup("no change");
    }
}
