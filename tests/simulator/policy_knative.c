/* A model of Knative's pod autoscaler with its defaults, scaling on concurrency with a hard limit
 * of an instance's slots. Its measurements are exact, and it pays no grace period at zero. */
#include <math.h>

#include "simulator/instances.h"

#define TICK_US (2 * SECOND_US)
#define UTILISATION 0.7

enum {
    STABLE_TICKS = 30, /* 60 s */
    PANIC_TICKS = 3,   /* 6 s */
    PANIC_THRESHOLD = 2,
    MAX_SCALE_DOWN_RATE = 2,
};

struct knative {
    int64_t call_us[STABLE_TICKS]; /* the time that calls ran or waited in each recent tick */
    int64_t tick;
    int64_t first_tick; /* since it left zero: an average reaches back no further */
    int64_t calls, counted_at;
    int64_t panics_until;
};

static int64_t wanted_over(const struct knative *knative, const struct world *world, int64_t ticks)
{
    ticks = MIN(ticks, knative->tick - knative->first_tick + 1);
    int64_t total = 0;
    for (int64_t i = 0; i < ticks; i++)
        total += knative->call_us[(knative->tick - i) % STABLE_TICKS];
    double concurrency = (double)total / (double)(ticks * TICK_US);
    return (int64_t)ceil(concurrency / (UTILISATION * (double)world->scenario->slots));
}

static int64_t decide(struct knative *knative, const struct world *world)
{
    int64_t ready = MAX(world->serving, 1);
    int64_t in_panic = wanted_over(knative, world, PANIC_TICKS);
    if (in_panic >= PANIC_THRESHOLD * ready)
        knative->panics_until = world->now + STABLE_TICKS * TICK_US;

    int64_t stable = wanted_over(knative, world, STABLE_TICKS);
    if (world->now < knative->panics_until)
        return MAX(MAX(stable, in_panic), world->live);
    return MAX(stable, ready / MAX_SCALE_DOWN_RATE);
}

static void act(struct world *world)
{
    struct knative *knative = world->policy_state;
    int64_t *current = &knative->call_us[knative->tick % STABLE_TICKS];
    *current += knative->calls * (world->now - knative->counted_at);
    knative->calls = world_calls(world);
    knative->counted_at = world->now;

    int64_t wanted = world->live;
    if (world->now == (knative->tick + 1) * TICK_US) {
        wanted = decide(knative, world);
        knative->call_us[++knative->tick % STABLE_TICKS] = 0;
    }
    /* A call to a function at zero does not wait for the tick. */
    if (wanted == 0 && knative->calls > 0) {
        wanted = 1;
        knative->first_tick = knative->tick;
    }
    instances_resize(world, MAX(wanted, world->scenario->scale.min));
    world->wake_at = (knative->tick + 1) * TICK_US;
}

const struct policy policy_knative = {.state_size = sizeof(struct knative), .act = act};
