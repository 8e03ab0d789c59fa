#include "router/fleet.h"

#include "base/text.h"
#include "http/tray.h"
#include "http/upstream.h"

struct target *fleet_hold_target(struct fleet *fleet, const char *name)
{
    struct target *target = map_get(&fleet->targets, slice_of(name));
    if (!target) {
        target = xmalloc(sizeof *target);
        *target = (struct target){.fleet = fleet, .name = xstrdup(name)};
        map_put(&fleet->targets, slice_of(name), target);
    }
    return target_hold(target);
}

struct target *target_hold(struct target *target)
{
    target->references++;
    return target;
}

void target_release(struct target *target)
{
    if (!target || --target->references > 0)
        return;
    map_remove(&target->fleet->targets, slice_of(target->name));
    map_release(&target->backlogs);
    free(target->load.tally);
    free(target->name);
    free(target);
}

int64_t target_revision(const struct target *target)
{
    struct slice digits = slice_of(target->name);
    int64_t revision = 0;
    slice_split(&digits, '@');
    text_parse_number(digits, &revision);
    return revision;
}

static struct instance *make_instance(struct fleet *fleet, const struct loan *loan)
{
    struct instance *instance = xmalloc(sizeof *instance);
    *instance = (struct instance){
        .target = fleet_hold_target(fleet, loan->target),
        .id = xstrdup(loan->instance),
        .address = xstrdup(loan->address),
        .pass = loan->pass ? xstrdup(loan->pass) : NULL,
        .timeout_ms = loan->timeout_ms,
    };
    map_put(&fleet->instances, slice_of(instance->id), instance);
    return instance;
}

/* Follows any change to the instance's slots. With one slot each, the search ends at once. */
static void take_place(struct instance *instance)
{
    list_remove(&instance->available);
    if (instance->idle.length == 0)
        return;
    LIST_FOR_EACH(other, &instance->target->available, struct instance, available) {
        if (instance_count_calls(other) >= instance_count_calls(instance)) {
            list_insert_before(&other->available, &instance->available);
            return;
        }
    }
    list_append(&instance->target->available, &instance->available);
}

static void drop_slot(struct slot *slot)
{
    if (instance_takes_calls(slot->instance))
        slot->instance->target->slot_count--;
    list_remove(&slot->sibling);
    list_remove(&slot->idle);
    http_upstream_free(slot->upstream);
    tray_free(slot->tray);
    free(slot);
}

/* Follows the dropping of count slots. */
static void give_back(struct instance *instance, size_t count)
{
    struct fleet *fleet = instance->target->fleet;
    if (count > 0 && instance->end == END_NONE)
        fleet->on_return(instance, count, fleet->arg);
    take_place(instance);
    if (instance->slots.length > 0)
        return;

    if (instance->end == END_NONE)
        map_remove(&fleet->instances, slice_of(instance->id));
    target_release(instance->target);
    free(instance->id);
    free(instance->address);
    free(instance->pass);
    free(instance);
}

void fleet_borrow(struct fleet *fleet, const struct loan *loan)
{
    struct instance *instance = map_get(&fleet->instances, slice_of(loan->instance));
    if (!instance)
        instance = make_instance(fleet, loan);
    if (loan->start) {
        text_copy(instance->start, sizeof instance->start, loan->start);
        instance->started_us = loan->now_us;
    }
    if (loan->slots == 0 || !instance_takes_calls(instance)) {
        give_back(instance, loan->slots); /* The loan crossed our fault on the way. */
        return;
    }

    for (size_t i = 0; i < loan->slots; i++) {
        struct slot *slot = xmalloc(sizeof *slot);
        *slot = (struct slot){.instance = instance};
        list_append(&instance->slots, &slot->sibling);
        list_append(&instance->idle, &slot->idle);
    }
    take_place(instance);
    instance->target->slot_count += loan->slots;
}

struct slot *target_take_slot(struct target *target)
{
    struct instance *instance = LIST_FIRST(&target->available, struct instance, available);
    if (!instance)
        return NULL;
    struct slot *slot = LIST_FIRST(&instance->idle, struct slot, idle);
    list_remove(&slot->idle);
    take_place(instance);
    return slot;
}

void slot_release(struct slot *slot)
{
    struct instance *instance = slot->instance;
    slot->call = NULL;
    if (instance_takes_calls(instance) && instance->owed == 0) {
        list_prepend(&instance->idle, &slot->idle);
        take_place(instance);
        return;
    }
    if (instance->owed > 0)
        instance->owed--;
    drop_slot(slot);
    give_back(instance, 1);
}

void instance_recall(struct instance *instance, size_t count)
{
    size_t wanted = MIN(instance->owed + count, instance->slots.length);
    size_t dropped = 0;
    /* From the end, where the slots that never opened a connection are. */
    for (struct list_node *node = instance->slots.last; node && dropped < wanted;) {
        struct slot *slot = LIST_ITEM(node, struct slot, sibling);
        node = node->previous;
        if (slot->idle.owner) {
            drop_slot(slot);
            dropped++;
        }
    }
    instance->owed = wanted - dropped;
    give_back(instance, dropped);
}

static void stop_counting(struct instance *instance)
{
    if (instance_takes_calls(instance))
        instance->target->slot_count -= instance->slots.length;
}

void instance_fault(struct instance *instance, enum instance_fault fault)
{
    stop_counting(instance);
    instance->fault = fault;
    instance_recall(instance, instance->slots.length);
}

void instance_end(struct instance *instance, enum instance_end end)
{
    stop_counting(instance);
    instance->end = end;
    map_remove(&instance->target->fleet->instances, slice_of(instance->id));
    instance_recall(instance, instance->slots.length);
}
