#include "executor/lending.h"

#include "base/clock.h"
#include "executor/cell.h"
#include "executor/workload.h"

/* What one router wants of one workload, and has. */
struct demand {
    struct list_node node; /* least recently served first */
    struct router *router;
    struct workload *workload;
    int64_t waiting, active, lag;
    int64_t held;     /* slots */
    int64_t recalled; /* of those */
    int64_t lasting;  /* of those: in WebSockets and event streams */
};

struct loan {
    struct list_node node;
    struct demand *demand;
    int64_t held, recalled, lasting;
};

static struct demand *demand_of(struct router *router, struct workload *workload)
{
    struct demand *demand = map_get(&router->demands, slice_of(workload->target));
    if (!demand) {
        demand = xmalloc(sizeof *demand);
        *demand = (struct demand){.router = router, .workload = workload};
        map_put(&router->demands, slice_of(workload->target), demand);
        list_prepend(&workload->demands, &demand->node);
    }
    return demand;
}

static void free_demand(struct demand *demand)
{
    map_remove(&demand->router->demands, slice_of(demand->workload->target));
    list_remove(&demand->node);
    free(demand);
}

static struct loan *find_loan(const struct instance *instance, const struct router *router)
{
    LIST_FOR_EACH(loan, &instance->loans, struct loan, node)
        if (loan->demand->router == router)
            return loan;
    return NULL;
}

static void add_slots(struct instance *instance, struct demand *demand, int64_t slots)
{
    struct loan *loan = find_loan(instance, demand->router);
    if (!loan) {
        loan = xmalloc(sizeof *loan);
        *loan = (struct loan){.demand = demand};
        list_append(&instance->loans, &loan->node);
    }
    loan->held += slots;
    demand->held += slots;
    instance->free_slots -= slots;
}

static void set_lasting(struct loan *loan, int64_t slots)
{
    slots = CLAMP(slots, 0, loan->held);
    loan->demand->lasting += slots - loan->lasting;
    loan->lasting = slots;
}

static void take_back(struct instance *instance, struct loan *loan, int64_t slots)
{
    slots = CLAMP(slots, 0, loan->held);
    int64_t recalled = MIN(slots, loan->recalled);
    loan->held -= slots;
    loan->recalled -= recalled;
    loan->demand->held -= slots;
    loan->demand->recalled -= recalled;
    instance->free_slots += slots;
    set_lasting(loan, loan->lasting);
    if (loan->held == 0) {
        list_remove(&loan->node);
        free(loan);
    }
}

static void recall(const struct instance *instance, struct loan *loan, int64_t slots)
{
    slots = MIN(slots, loan->held - loan->recalled);
    if (slots <= 0)
        return;
    loan->recalled += slots;
    loan->demand->recalled += slots;
    lines_send(loan->demand->router->lines, json_pack("{ss ss sI}", "type", "recall", "instance",
                                                      instance->id, "slots", (json_int_t)slots));
}

/* A router ends lasting calls only for an instance that is itself to end. */
static void recall_for_good(const struct instance *instance, struct loan *loan)
{
    recall(instance, loan, loan->held);
    lines_send(loan->demand->router->lines,
               json_pack("{ss ss}", "type", "drain", "instance", instance->id));
}

/* The autoscaler sees the routers as one. A trigger tells its whole lag to each that it calls. */
static void observe(struct workload *workload, int64_t calls, int64_t busy_us)
{
    struct autoscaler_load total = {.calls = calls, .busy_us = busy_us};
    LIST_FOR_EACH(demand, &workload->demands, struct demand, node) {
        total.waiting += demand->waiting;
        total.active += demand->active;
        total.lasting += MIN(demand->lasting, demand->active);
        total.lag = MAX(total.lag, demand->lag);
    }
    autoscaler_observe(&workload->scaler, clock_now_ms(), &total);
    workload_touch(workload);
}

void lending_on_load(struct router *router, struct workload *workload,
                     const struct autoscaler_load *load)
{
    struct demand *demand = demand_of(router, workload);
    demand->waiting = load->waiting;
    demand->active = load->active;
    demand->lag = load->lag;
    observe(workload, load->calls, load->busy_us);
}

void lending_on_hold(struct router *router, struct instance *instance, int64_t slots)
{
    struct workload *workload = instance->cell->workload;
    if (slots <= 0)
        return;
    add_slots(instance, demand_of(router, workload), slots);

    /* A router that was away for long may hold what has since been lent again. */
    if (instance->state == INSTANCE_SERVING)
        recall(instance, find_loan(instance, router), -instance->free_slots);
    else
        recall_for_good(instance, find_loan(instance, router));
    workload_touch(workload);
}

void lending_on_lasting(struct router *router, struct instance *instance, int64_t slots)
{
    struct loan *loan = find_loan(instance, router);
    if (!loan)
        return;
    set_lasting(loan, slots);
    observe(instance->cell->workload, 0, 0);
}

void lending_on_return(struct router *router, struct instance *instance, int64_t slots)
{
    struct loan *loan = find_loan(instance, router);
    if (loan)
        take_back(instance, loan, slots);
    workload_touch(instance->cell->workload);
}

void lending_on_router_absent(struct router *router)
{
    MAP_FOR_EACH(entry, &router->demands) {
        struct demand *demand = entry->value;
        demand->waiting = 0;
        observe(demand->workload, 0, 0);
    }
}

void lending_on_router_lost(struct router *router, bool is_vouched_for)
{
    MAP_FOR_EACH(entry, &router->demands) {
        struct demand *demand = entry->value;
        struct workload *workload = demand->workload;
        LIST_FOR_EACH(instance, &workload->instances, struct instance, node) {
            /* A call that it left running would have no timeout, and would hold up the next. */
            bool may_be_busy = !is_vouched_for && demand->active > 0 && find_loan(instance, router);
            lending_on_return(router, instance, INT64_MAX);
            if (may_be_busy)
                instance_condemn(instance);
        }
        free_demand(demand);
        observe(workload, 0, 0);
    }
    map_release(&router->demands);
}

static int64_t calls_of(const struct demand *demand)
{
    return demand->waiting + demand->active;
}

static int64_t kept_by(const struct demand *demand)
{
    return demand->held - demand->recalled;
}

/* Among equals the one that was served longest ago wins, so that routers take turns at a lone slot.
 */
static struct demand *neediest(const struct workload *workload)
{
    struct demand *best = NULL;
    double least = 0;
    LIST_FOR_EACH(demand, &workload->demands, struct demand, node) {
        int64_t surplus = kept_by(demand) - calls_of(demand);
        double supply = surplus < 0 ? (double)kept_by(demand) / (double)calls_of(demand)
                                    : 1.0 + (double)surplus;
        if (!demand->router->absence && (!best || supply < least)) {
            best = demand;
            least = supply;
        }
    }
    return best;
}

static void lend(struct instance *instance, struct demand *demand, int64_t slots)
{
    struct workload *workload = demand->workload;
    const struct driver_ops *ops = workload->executor->ops;
    const struct container *container = instance->cell->container;
    AUTO_FREE char *address = ops->instance_address(container, instance->number);
    AUTO_FREE char *pass =
        ops->instance_pass ? ops->instance_pass(container, instance->number) : NULL;
    lines_send(demand->router->lines,
               json_pack("{ss ss ss ss ss* sI sI ss*}", "type", "lend", "target", workload->target,
                         "instance", instance->id, "address", address, "pass", pass, "slots",
                         (json_int_t)slots, "timeoutMs", (json_int_t)workload->revision.timeout_ms,
                         "start", instance->has_been_lent ? NULL : instance->start));
    add_slots(instance, demand, slots);
    list_append(&workload->demands, &demand->node);
}

/* Slots that no call wants yet are lent too, so that the next call need not ask. */
static void lend_free_slots(struct workload *workload, struct instance *instance)
{
    LIST_FOR_EACH(router, &workload->executor->routers, struct router, node)
        if (router->has_said_hello && !router->absence)
            demand_of(router, workload);
    if (!neediest(workload))
        return;

    int64_t routers = (int64_t)workload->demands.length;
    int64_t portion = (instance->free_slots + routers - 1) / routers;
    while (instance->free_slots > 0)
        lend(instance, neediest(workload), MIN(portion, instance->free_slots));
    instance->has_been_lent = true;
}

/* The slots that a recall would bring back before long. */
static int64_t movable(const struct loan *loan)
{
    return loan->held - loan->lasting;
}

static void recall_from(struct workload *workload, const struct demand *demand, int64_t slots)
{
    int64_t goal = demand->recalled + slots;
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node) {
        struct loan *loan = find_loan(instance, demand->router);
        if (loan)
            recall(instance, loan, MIN(goal - demand->recalled, movable(loan) - loan->recalled));
    }
}

/* Moves slots towards a router whose calls wait: those that stand idle elsewhere, and then busy
 * ones, until each router has a share in proportion to its calls. */
static void rebalance(struct workload *workload)
{
    int64_t calls = 0, slots = 0, underway = 0;
    LIST_FOR_EACH(demand, &workload->demands, struct demand, node) {
        calls += calls_of(demand);
        slots += kept_by(demand);
    }
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        LIST_FOR_EACH(loan, &instance->loans, struct loan, node)
            if (instance->state == INSTANCE_SERVING && !loan->demand->router->absence)
                underway += MIN(loan->recalled, movable(loan));

    const struct demand *needy = neediest(workload);
    if (!needy || needy->waiting == 0 || underway > 0)
        return;
    int64_t lacking = calls_of(needy) - kept_by(needy);
    int64_t below_share = MAX(slots * calls_of(needy) / calls, 1) - kept_by(needy);

    LIST_FOR_EACH(demand, &workload->demands, struct demand, node) {
        int64_t idle = kept_by(demand) - calls_of(demand);
        int64_t above_share = kept_by(demand) - slots * calls_of(demand) / calls;
        int64_t moved = MIN(lacking, MAX(idle, MIN(above_share, below_share)));
        if (demand == needy || moved <= 0)
            continue;
        recall_from(workload, demand, moved);
        lacking -= moved;
        below_share -= moved;
    }
}

static bool loans_are_known(const struct instance *instance)
{
    return !instance->is_adopted ||
           !timer_is_running(instance->cell->workload->executor->hello_grace);
}

void lending_distribute(struct workload *workload)
{
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        if (instance->state == INSTANCE_SERVING && instance->free_slots > 0 &&
            loans_are_known(instance))
            lend_free_slots(workload, instance);
    if (workload->demands.length > 1)
        rebalance(workload);
    LIST_FOR_EACH(demand, &workload->demands, struct demand, node)
        lines_flush(demand->router->lines);
}

void lending_recall_all(struct instance *instance)
{
    LIST_FOR_EACH(loan, &instance->loans, struct loan, node)
        recall_for_good(instance, loan);
}

bool lending_is_idle(const struct instance *instance)
{
    return instance->loans.length == 0 && loans_are_known(instance);
}

void lending_on_gone(struct instance *instance, const char *reason)
{
    /* A router that saw a call break has returned the slot, and still waits to hear why. */
    LIST_FOR_EACH(demand, &instance->cell->workload->demands, struct demand, node)
        lines_send(demand->router->lines, json_pack("{ss ss ss}", "type", "gone", "instance",
                                                    instance->id, "reason", reason));
    LIST_FOR_EACH(loan, &instance->loans, struct loan, node)
        take_back(instance, loan, loan->held);
}

void lending_refuse_target(struct router *router, const char *target, const char *error,
                           const char *message)
{
    lines_send(router->lines, json_pack("{ss ss ss so}", "type", "refuse", "target", target,
                                        "error", error, "message", json_text(slice_of(message))));
}

void lending_refuse(struct workload *workload, const char *error, const char *message)
{
    LIST_FOR_EACH(demand, &workload->demands, struct demand, node)
        if (demand->waiting > 0 && demand->held == 0)
            lending_refuse_target(demand->router, workload->target, error, message);
}

void lending_forget(struct workload *workload)
{
    LIST_FOR_EACH(demand, &workload->demands, struct demand, node)
        free_demand(demand);
}
