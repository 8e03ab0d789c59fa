#include "simulator/instances.h"

#include <math.h>

static void start(struct world *world)
{
    struct instance *instance = xmalloc(sizeof *instance);
    *instance = (struct instance){
        .ready_at = world->now + world->scenario->start_us,
        .sampled_demand_us = -1,
        .slots = xcalloc((size_t)world->scenario->slots, sizeof *instance->slots),
    };
    list_append(&world->instances, &instance->node);
    world->live++;

    struct outcome *outcome = &world->outcome;
    outcome->starts++;
    outcome->most_instances = MAX(outcome->most_instances, (int64_t)world->instances.length);
}

static void begin_serving(struct world *world, struct instance *instance)
{
    instance->state = INSTANCE_SERVING;
    instance->used_at = world->now;
    world->serving++;
    for (int64_t i = 0; i < world->scenario->slots; i++) {
        instance->slots[i].instance = instance;
        list_append(&world->idle_slots, &instance->slots[i].node);
    }
}

static void free_if_drained(struct instance *instance)
{
    if (instance->state != INSTANCE_DRAINING || instance->calls > 0)
        return;
    list_remove(&instance->node);
    free(instance->slots);
    free(instance);
}

void instances_drain(struct world *world, struct instance *instance)
{
    world->live--;
    world->serving -= instance->state == INSTANCE_SERVING;
    instance->state = INSTANCE_DRAINING;
    for (int64_t i = 0; i < world->scenario->slots; i++)
        if (instance->slots[i].node.owner == &world->idle_slots)
            list_remove(&instance->slots[i].node);
    free_if_drained(instance);
}

void instances_resize(struct world *world, int64_t wanted)
{
    while (world->live < wanted && (int64_t)world->instances.length < world->scenario->scale.max)
        start(world);

    for (struct list_node *node = world->instances.last; node && world->live > wanted;) {
        struct instance *instance = LIST_ITEM(node, struct instance, node);
        node = node->previous;
        if (instance->state != INSTANCE_DRAINING)
            instances_drain(world, instance);
    }
}

/* Instances share the CPUs evenly, up to one each, and an instance's calls share what it gets. */
static double speed_of(const struct world *world, const struct slot *slot)
{
    double cpu = fmin((double)world->scenario->cpus / (double)world->runnable, 1);
    return cpu / (double)slot->instance->computing;
}

int64_t instances_next_event(const struct world *world)
{
    int64_t next = NEVER;
    LIST_FOR_EACH(instance, &world->instances, struct instance, node)
        if (instance->state == INSTANCE_STARTING)
            next = MIN(next, instance->ready_at);

    LIST_FOR_EACH(slot, &world->busy_slots, struct slot, node) {
        int64_t at = slot->call.ends_at;
        if (at == NEVER)
            at = world->now + (int64_t)ceil(slot->call.work_us / speed_of(world, slot));
        next = MIN(next, at);
    }
    return next;
}

static void compute(struct world *world, int64_t elapsed_us)
{
    LIST_FOR_EACH(slot, &world->busy_slots, struct slot, node)
        if (slot->call.ends_at == NEVER)
            slot->call.work_us -= (double)elapsed_us * speed_of(world, slot);

    /* Only now, since a call that stops computing changes the speed of the others. */
    LIST_FOR_EACH(slot, &world->busy_slots, struct slot, node) {
        if (slot->call.ends_at == NEVER && slot->call.work_us <= 0) {
            slot->call.ends_at = world->now + slot->call.sleep_us;
            world->runnable -= --slot->instance->computing == 0;
        }
    }
}

void instances_advance(struct world *world, int64_t elapsed_us)
{
    world->now += elapsed_us;
    world->outcome.instance_seconds +=
        (double)world->instances.length * (double)elapsed_us / SECOND_US;

    LIST_FOR_EACH(instance, &world->instances, struct instance, node) {
        if (instance->computing > 0)
            instance->cpu_demand_us += (double)elapsed_us;
        if (instance->state == INSTANCE_STARTING && instance->ready_at <= world->now)
            begin_serving(world, instance);
    }
    if (world->runnable > 0)
        compute(world, elapsed_us);
}

static struct slot *choose_slot(const struct world *world)
{
    struct slot *chosen = LIST_FIRST(&world->idle_slots, struct slot, node);
    if (chosen->instance->calls > 0)
        LIST_FOR_EACH(slot, &world->idle_slots, struct slot, node)
            if (slot->instance->calls < chosen->instance->calls)
                chosen = slot;
    return chosen;
}

void instances_begin_call(struct world *world, const struct call *call)
{
    struct slot *slot = choose_slot(world);
    struct instance *instance = slot->instance;
    list_append(&world->busy_slots, &slot->node);
    slot->call = *call;
    instance->calls++;
    world->outcome.met_start += call->arrived_at < instance->ready_at;

    slot->call.ends_at = call->work_us > 0 ? NEVER : world->now + call->sleep_us;
    if (call->work_us > 0)
        world->runnable += instance->computing++ == 0;
}

void instances_end_call(struct world *world, struct slot *slot)
{
    struct instance *instance = slot->instance;
    instance->calls--;
    instance->used_at = world->now;
    list_remove(&slot->node);
    if (instance->state == INSTANCE_SERVING)
        list_prepend(&world->idle_slots, &slot->node);
    free_if_drained(instance);
}
