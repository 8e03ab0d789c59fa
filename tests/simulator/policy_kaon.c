/* The real autoscaler, driven as the executor's workload.c and cpu_gauge.c drive it. */
#include "simulator/instances.h"

enum {
    FIRST_INTERVAL_MS = 10,
    LONGEST_INTERVAL_MS = 250,
    VALID_MS = 2000,
    SAMPLED_INSTANCES = 4,
    EPOCH_MS = 1000000, /* the autoscaler's times are above zero */
};

struct gauge {
    int64_t sampled_at, interval_ms;
    int64_t measured_at;
    double share;
};

struct kaon {
    struct autoscaler scaler;
    struct gauge gauge;
    struct consultation next;
    int64_t serving; /* at the last review */
    size_t instances;
};

static int64_t now_ms(const struct world *world)
{
    return EPOCH_MS + world->now / MS_US;
}

/* The mean growth in demand of the oldest instances since the last sample, or -1. */
static double sample_instances(struct world *world)
{
    double total = 0;
    int compared = 0, sampled = 0;
    LIST_FOR_EACH(instance, &world->instances, struct instance, node) {
        double before = instance->sampled_demand_us;
        bool counts = instance->state == INSTANCE_SERVING && sampled++ < SAMPLED_INSTANCES;
        instance->sampled_demand_us = counts ? instance->cpu_demand_us : -1;
        if (counts && before >= 0) {
            total += instance->cpu_demand_us - before;
            compared++;
        }
    }
    return compared ? total / compared : -1;
}

/* Takes a sample if one is due. Returns when the next is. */
static int64_t sample(struct gauge *gauge, struct world *world)
{
    int64_t now_us = EPOCH_MS * MS_US + world->now;
    int64_t elapsed_us = now_us - gauge->sampled_at;
    if (elapsed_us >= gauge->interval_ms * MS_US) {
        bool follows_on = elapsed_us <= (gauge->interval_ms + LONGEST_INTERVAL_MS) * MS_US;
        double demand_us = sample_instances(world);
        gauge->sampled_at = now_us;
        if (follows_on && demand_us >= 0) {
            gauge->share = demand_us / (double)elapsed_us;
            gauge->measured_at = now_ms(world);
            gauge->interval_ms = MIN(gauge->interval_ms * 3 / 2, LONGEST_INTERVAL_MS);
        } else {
            gauge->interval_ms = FIRST_INTERVAL_MS;
        }
    }
    return gauge->sampled_at / MS_US + gauge->interval_ms + 1;
}

static struct autoscaler_decision decide(struct kaon *kaon, const struct world *world)
{
    const struct scenario *scenario = world->scenario;
    bool is_measured = now_ms(world) - kaon->gauge.measured_at <= VALID_MS;
    kaon->next.facts = (struct autoscaler_facts){
        .now = now_ms(world),
        .scale = &scenario->scale,
        .slots = scenario->slots,
        .instances = world->live,
        .cpus = (double)scenario->cpus,
        .cpu_share = is_measured ? kaon->gauge.share : AUTOSCALER_UNKNOWN,
    };
    struct autoscaler_decision decision = autoscaler_decide(&kaon->scaler, &kaon->next.facts);

    kaon->next.answer = decision.instances;
    if (scenario->on_consultation)
        scenario->on_consultation(&kaon->next, scenario->arg);
    kaon->next.has_report = false;
    return decision;
}

static void wake_by(struct world *world, int64_t when_ms)
{
    int64_t when = (MAX(when_ms, now_ms(world) + 1) - EPOCH_MS) * MS_US;
    world->wake_at = MIN(world->wake_at, when);
}

static void review(struct kaon *kaon, struct world *world)
{
    world->wake_at = NEVER;
    struct autoscaler_decision decision = decide(kaon, world);
    if (decision.wants_cpu_share) {
        wake_by(world, sample(&kaon->gauge, world));
        decision = decide(kaon, world);
    }
    if (decision.review_at)
        wake_by(world, decision.review_at);

    kaon->serving = world->serving;
    kaon->instances = world->instances.length;
    instances_resize(world, decision.instances);
}

static void on_report(struct world *world, const struct autoscaler_load *load)
{
    struct kaon *kaon = world->policy_state;
    autoscaler_observe(&kaon->scaler, now_ms(world), load);
    kaon->next = (struct consultation){.has_report = true, .report = *load};
    review(kaon, world);
}

/* The executor also looks again whenever an instance is added, is ready, drains or goes. */
static void act(struct world *world)
{
    struct kaon *kaon = world->policy_state;
    while (world->wake_at <= world->now || world->serving != kaon->serving ||
           world->instances.length != kaon->instances)
        review(kaon, world);
}

const struct policy policy_kaon = {
    .keeps_template = true,
    .state_size = sizeof(struct kaon),
    .on_report = on_report,
    .act = act,
};
