/* world.h: the state of a simulation, shared by its parts.
 *
 * Calls are served in the order of their arrival, so the queue is three marks in one array:
 *
 *     arrivals:  | running or ended | waiting at routers | lagging at a trigger | to come |
 *                            dispatched                 sent                 arrived
 */
#pragma once

#include "base/list.h"
#include "simulator/dice.h"
#include "simulator/simulation.h"

#define KEEP_ALIVE_US (10 * MINUTE_US)

enum instance_state { INSTANCE_STARTING, INSTANCE_SERVING, INSTANCE_DRAINING };

struct instance {
    struct list_node node; /* oldest first */
    enum instance_state state;
    int64_t ready_at;
    int64_t used_at;          /* when its last call ended */
    int64_t calls, computing; /* now */
    double cpu_demand_us;     /* for how long it has run or waited for a CPU */
    double sampled_demand_us; /* for a policy that measures that; negative for no sample */
    struct slot *slots;
};

struct router {
    struct autoscaler_load load, reported;
    int64_t reported_at;
    int64_t report_due;
    bool is_urgent;
    bool has_changed; /* in this event */
};

/* A call computes, and then sleeps. */
struct call {
    struct router *router;
    int64_t arrived_at, dispatched_at;
    double work_us; /* left to do, at the full speed of one CPU */
    int64_t sleep_us;
    int64_t ends_at; /* NEVER while it computes */
};

struct slot {
    struct list_node node; /* among the idle or the busy */
    struct instance *instance;
    struct call call;
};

struct world {
    const struct scenario *scenario;
    const struct policy *policy;
    void *policy_state;
    int64_t now;
    int64_t wake_at; /* the policy's alarm */
    struct dice dice;

    const struct times *arrivals;
    size_t dispatched, sent, arrived;
    struct router *routers;

    struct list instances;
    int64_t live, serving; /* live ones serve or start */
    int64_t runnable;      /* instances that want a CPU */
    struct list idle_slots, busy_slots;

    struct outcome outcome;
};

struct policy {
    bool keeps_template;
    size_t state_size; /* it begins as zeros */

    /* Optional. The sum over all routers, each time that one of them reports. */
    void (*on_report)(struct world *world, const struct autoscaler_load *load);

    /* Follows every event. May start and drain instances, and sets wake_at. */
    void (*act)(struct world *world);
};

/* Running or waiting at a router. */
static inline int64_t world_calls(const struct world *world)
{
    return (int64_t)(world->busy_slots.length + world->sent - world->dispatched);
}
