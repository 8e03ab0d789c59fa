/* A call that finds no free slot starts an instance at once, and an instance goes when it has had
 * no call for ten minutes. It sees every call as it comes, with no report to wait for. */
#include "simulator/instances.h"

static void act(struct world *world)
{
    const struct scenario *scenario = world->scenario;
    int64_t wanted = (world_calls(world) + scenario->slots - 1) / scenario->slots;
    wanted = MAX(wanted, scenario->scale.min);
    if (wanted > world->live)
        instances_resize(world, wanted);

    world->wake_at = NEVER;
    LIST_FOR_EACH(instance, &world->instances, struct instance, node) {
        if (instance->state != INSTANCE_SERVING || instance->calls > 0)
            continue;
        int64_t expires_at = instance->used_at + KEEP_ALIVE_US;
        if (expires_at > world->now)
            world->wake_at = MIN(world->wake_at, expires_at);
        else if (world->live > wanted)
            instances_drain(world, instance);
    }
}

const struct policy policy_keep_alive = {.act = act};
