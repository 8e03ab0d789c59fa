#include "simulator/simulation.h"

#include "simulator/instances.h"
#include "simulator/reports.h"

/* For the last calls to end in, before their instances begin to idle. */
#define MARGIN_US MINUTE_US

struct scenario simulation_default_scenario(void)
{
    return (struct scenario){
        .scale = scale_read(NULL),
        .slots = 1,
        .routers = 2,
        .cpus = 2,
        .start_us = 10 * MS_US,
        .service_us = 100 * MS_US,
        .variation = 0.5,
        .seed = 1,
    };
}

/* Routers take calls in turn. A trigger has just the one. */
static struct router *router_of(const struct world *world, size_t call)
{
    const struct scenario *scenario = world->scenario;
    return &world->routers[scenario->trigger_window ? 0 : call % (size_t)scenario->routers];
}

static void dispatch(struct world *world)
{
    const struct scenario *scenario = world->scenario;
    double stretch = 1 + scenario->variation * (2 * dice_roll(&world->dice) - 1);
    double service_us = (double)scenario->service_us * stretch;
    struct call call = {
        .router = router_of(world, world->dispatched),
        .arrived_at = world->arrivals->items[world->dispatched],
        .dispatched_at = world->now,
        .work_us = service_us * scenario->computing,
        .sleep_us = (int64_t)(service_us * (1 - scenario->computing)),
    };
    world->dispatched++;
    instances_begin_call(world, &call);
    ARRAY_APPEND(&world->outcome.waits, world->now - call.arrived_at);

    call.router->load.waiting--;
    call.router->load.active++;
    call.router->has_changed = true;
}

static void end_calls(struct world *world)
{
    LIST_FOR_EACH(slot, &world->busy_slots, struct slot, node) {
        const struct call *call = &slot->call;
        if (call->ends_at > world->now)
            continue;
        ARRAY_APPEND(&world->outcome.latencies, world->now - call->arrived_at);
        call->router->load.active--;
        call->router->load.calls++;
        call->router->load.busy_us += world->now - call->dispatched_at;
        call->router->has_changed = true;
        instances_end_call(world, slot);
    }
}

static int64_t next_arrival(const struct world *world)
{
    const struct times *arrivals = world->arrivals;
    return world->arrived < arrivals->count ? arrivals->items[world->arrived] : NEVER;
}

/* One arrival is one event, even among many at the same moment: a router sees them one by one. */
static void move_calls(struct world *world)
{
    if (next_arrival(world) <= world->now) {
        struct router *router = router_of(world, world->arrived++);
        router->load.lag++;
        router->has_changed = true;
    }
    int64_t window = world->scenario->trigger_window;
    while (world->sent < world->arrived && (window == 0 || world_calls(world) < window)) {
        struct router *router = router_of(world, world->sent++);
        router->load.lag--;
        router->load.waiting++;
    }
    while (world->dispatched < world->sent && world->idle_slots.length > 0)
        dispatch(world);
}

static void record_change(struct world *world)
{
    struct outcome *outcome = &world->outcome;
    size_t count = outcome->changes.count;
    if (world->live != (count ? outcome->changes.items[count - 1].instances : 0))
        ARRAY_APPEND(&outcome->changes, ((struct change){world->now, world->live}));
}

static int64_t next_event(const struct world *world)
{
    int64_t of_calls = instances_next_event(world);
    int64_t of_reports = reports_next_due(world);
    return MIN(MIN(next_arrival(world), world->wake_at), MIN(of_calls, of_reports));
}

static void run_until(struct world *world, int64_t end)
{
    for (;;) {
        end_calls(world);
        move_calls(world);
        reports_send(world);
        world->policy->act(world);
        record_change(world);

        int64_t next = next_event(world);
        if (next > end && (world_calls(world) == 0 || next == NEVER))
            break;
        instances_advance(world, next - world->now);
    }
    instances_advance(world, MAX(end - world->now, 0));
}

struct outcome simulation_run(const struct scenario *scenario, const struct policy *policy,
                              const struct times *arrivals)
{
    struct world world = {
        .scenario = scenario,
        .policy = policy,
        .policy_state = xcalloc(1, MAX(policy->state_size, 1)),
        .dice = dice_of(~scenario->seed),
        .arrivals = arrivals,
        .routers = xcalloc((size_t)scenario->routers, sizeof *world.routers),
    };
    for (int64_t i = 0; i < scenario->routers; i++)
        world.routers[i].report_due = NEVER;

    int64_t last = arrivals->count ? arrivals->items[arrivals->count - 1] : 0;
    int64_t idle_us = MAX(scenario->scale.idle_ms * MS_US, KEEP_ALIVE_US);
    run_until(&world, last + idle_us + MARGIN_US);

    instances_resize(&world, 0);
    free(world.routers);
    free(world.policy_state);
    if (policy->keeps_template)
        world.outcome.frozen_seconds = (double)world.now / SECOND_US;
    times_sort(&world.outcome.waits);
    times_sort(&world.outcome.latencies);
    return world.outcome;
}

void outcome_release(struct outcome *outcome)
{
    times_release(&outcome->waits);
    times_release(&outcome->latencies);
    free(outcome->changes.items);
}
