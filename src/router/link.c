#include "router/link.h"

#include "base/clock.h"
#include "base/net.h"
#include "base/text.h"
#include "base/timer.h"
#include "http/lines.h"
#include "model/tally.h"
#include "router/lookout.h"

#define PROTOCOL "kaon-link.v1"

enum {
    RECONNECT_MS = 50,
    OPEN_TIMEOUT_MS = 10000,
    URGENT_REPORT_MS = 5,
    ROUTINE_REPORT_MS = 250,
    MAX_SLOTS_IN_LOAN = 1 << 20,
};

/* Targets whose load has changed, each with a reference, and when they will be reported. */
struct batch {
    struct link *link;
    struct list targets;
    struct timer *timer;
    int64_t delay_ms;
};

struct link {
    const struct role *role;
    struct fleet *fleet;
    const struct link_events *events;
    struct lookout *lookout; /* NULL on one machine */
    struct lines *lines;     /* NULL between attempts */
    bool open;
    struct timer *next_attempt;
    struct batch urgent, routine;
};

static void send_message(struct link *link, json_t *message)
{
    if (link->open)
        lines_send(link->lines, message);
    else
        json_decref(message);
}

/* The caller holds a reference. */
static void report_load(struct link *link, struct target *target)
{
    struct load *load = &target->load;
    AUTO_FREE struct tally *tally = load->tally;
    send_message(
        link, json_pack("{s:s, s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:o*}", "type", "load", "target",
                        target->name, "waiting", (json_int_t)target_count_waiting(target), "active",
                        (json_int_t)target->active, "calls", (json_int_t)load->calls, "busyUs",
                        (json_int_t)load->busy_us, "waitUs", (json_int_t)load->wait_us, "lag",
                        (json_int_t)target->lag, "tally", tally ? tally_to_json(tally) : NULL));
    bool batched = load->unreported.owner != NULL;
    list_remove(&load->unreported);
    *load = (struct load){
        .reported_waiting = target_count_waiting(target),
        .reported_at = uv_now(link->role->loop),
    };
    if (batched)
        target_release(target);
}

static void on_batch_due(void *arg)
{
    struct batch *batch = arg;
    LIST_FOR_EACH(target, &batch->targets, struct target, load.unreported) {
        report_load(batch->link, target_hold(target));
        target_release(target);
    }
}

static void add_to_batch(struct batch *batch, struct target *target)
{
    if (target->load.unreported.owner == &batch->targets)
        return;
    if (!target->load.unreported.owner)
        target_hold(target);
    list_append(&batch->targets, &target->load.unreported);
    if (!timer_is_running(batch->timer))
        timer_start(batch->timer, batch->delay_ms);
}

void link_note_load(struct link *link, struct target *target)
{
    /* That a queue has emptied is as urgent as that it has formed: instances are being started. */
    if (target_count_waiting(target) == 0 && target->load.reported_waiting == 0)
        add_to_batch(&link->routine, target);
    else if (target->slot_count == 0 ||
             uv_now(link->role->loop) - target->load.reported_at >= URGENT_REPORT_MS)
        report_load(link, target);
    else
        add_to_batch(&link->urgent, target);
}

void link_note_lasting(struct link *link, const struct instance *instance)
{
    send_message(link, json_pack("{s:s, s:s, s:I}", "type", "lasting", "instance", instance->id,
                                 "slots", (json_int_t)instance->lasting));
}

static void send_fault(struct link *link, const char *instance, enum instance_fault fault)
{
    static const char *const reasons[] = {
        [FAULT_TIMEOUT] = "timeout",
        [FAULT_OUT_OF_MEMORY] = "out-of-memory",
        [FAULT_BROKEN] = "broken",
    };
    send_message(link, json_pack("{s:s, s:s, s:s}", "type", "fault", "instance", instance, "reason",
                                 reasons[fault]));
}

void link_fault(struct link *link, struct instance *instance, enum instance_fault fault)
{
    if (!instance_takes_calls(instance))
        return;
    send_fault(link, instance->id, fault);
    instance_fault(instance, fault);
}

void link_log_failure(struct link *link, const struct target *target,
                      const struct instance *instance, struct slice request, const char *message)
{
    send_message(link,
                 json_pack("{s:s, s:s, s:s*, s:o, s:o}", "type", "failure", "target", target->name,
                           "instance", instance ? instance->id : NULL, "request",
                           json_text(request), "message", json_text(slice_of(message))));
}

void link_say_goodbye(struct link *link)
{
    send_message(link, json_pack("{s:s}", "type", "goodbye"));
    if (link->open)
        lines_flush(link->lines);
}

static void on_return(const struct instance *instance, size_t count, void *arg)
{
    send_message(arg, json_pack("{s:s, s:s, s:I}", "type", "return", "instance", instance->id,
                                "slots", (json_int_t)count));
}

static size_t slots_in(const json_t *message)
{
    return (size_t)CLAMP(json_int_at(message, "slots", 0), 0, MAX_SLOTS_IN_LOAN);
}

static struct instance *instance_in(const struct link *link, const json_t *message)
{
    return map_get(&link->fleet->instances, slice_of(json_text_at(message, "instance", "")));
}

static void on_lend(struct link *link, const json_t *message)
{
    struct loan loan = {
        .target = json_text_at(message, "target", ""),
        .instance = json_text_at(message, "instance", ""),
        .address = json_text_at(message, "address", ""),
        .pass = json_text_at(message, "pass", NULL),
        .start = json_text_at(message, "start", NULL),
        .slots = slots_in(message),
        .timeout_ms = json_int_at(message, "timeoutMs", 0),
        .now_us = clock_now_us(),
    };
    struct target *target = fleet_hold_target(link->fleet, loan.target);
    fleet_borrow(link->fleet, &loan);
    link->events->on_loan(target);
    target_release(target);
}

static void on_recall(struct link *link, const json_t *message)
{
    struct instance *instance = instance_in(link, message);
    if (instance)
        instance_recall(instance, slots_in(message));
}

static void on_drain(struct link *link, const json_t *message)
{
    struct instance *instance = instance_in(link, message);
    if (instance)
        link->events->on_drain(instance);
}

static void on_gone(struct link *link, const json_t *message)
{
    struct instance *instance = instance_in(link, message);
    if (!instance)
        return;
    LIST_FOR_EACH(slot, &instance->slots, struct slot, sibling)
        if (slot->call)
            link->events->on_instance_end(slot->call);
    bool starved = text_equal(json_text_at(message, "reason", NULL), "out-of-memory");
    instance_end(instance, starved ? END_OUT_OF_MEMORY : END_CRASHED);
}

static void on_refuse(struct link *link, const json_t *message)
{
    struct target *target = fleet_hold_target(link->fleet, json_text_at(message, "target", ""));
    if (target->slot_count == 0)
        link->events->on_refusal(target, json_text_at(message, "error", ""),
                                 json_text_at(message, "message", ""));
    target_release(target);
}

static void on_message(const json_t *message, void *arg)
{
    static const struct {
        const char *type;
        void (*handle)(struct link *link, const json_t *message);
    } handlers[] = {
        {"lend", on_lend}, {"recall", on_recall}, {"drain", on_drain},
        {"gone", on_gone}, {"refuse", on_refuse},
    };
    const char *type = json_text_at(message, "type", NULL);
    for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
        if (text_equal(handlers[i].type, type))
            handlers[i].handle(arg, message);
}

static void send_hello(struct link *link)
{
    json_t *holds = json_array();
    MAP_FOR_EACH(entry, &link->fleet->instances) {
        struct instance *instance = entry->value;
        instance->owed = 0;
        json_array_append_new(holds, json_pack("{s:s, s:I}", "instance", instance->id, "slots",
                                               (json_int_t)instance->slots.length));
    }
    send_message(link, json_pack("{s:s, s:o}", "type", "hello", "holds", holds));
}

static void on_open(void *arg)
{
    struct link *link = arg;
    link->open = true;
    timer_stop(link->next_attempt);

    send_hello(link);
    MAP_FOR_EACH(entry, &link->fleet->instances) {
        const struct instance *instance = entry->value;
        if (instance->fault != FAULT_NONE)
            send_fault(link, instance->id, instance->fault);
        if (instance->lasting)
            link_note_lasting(link, instance);
    }
    MAP_FOR_EACH(entry, &link->fleet->targets) {
        struct target *target = entry->value;
        if (target->queue.length || target->active || target->lag)
            report_load(link, target); /* Its calls and backlogs hold references. */
    }
}

static void on_close(void *arg)
{
    struct link *link = arg;
    lines_free(take_ptr(&link->lines));
    link->open = false;
    timer_start(link->next_attempt, RECONNECT_MS);
    if (link->lookout)
        lookout_hurry(link->lookout);
}

static void attempt(void *arg)
{
    static const struct lines_events events = {on_message, on_close, on_open};

    struct link *link = arg;
    const struct role *role = link->role;
    on_close(link); /* gives up an attempt that got no answer */

    int fd;
    struct error err;
    const char *address = link->lookout ? lookout_address(link->lookout) : role->executor_address;
    if (!address || net_connect(address, &fd, &err) < 0)
        return;
    AUTO_FREE char *target = xasprintf("/v1/link?router=%s", role->name);
    link->lines = lines_upgrade(role->loop, fd, target, PROTOCOL, role->role_token, &events, link);
    timer_start(link->next_attempt, OPEN_TIMEOUT_MS);
}

static void batch_init(struct batch *batch, struct link *link, int64_t delay_ms)
{
    *batch = (struct batch){
        .link = link,
        .timer = timer_new(link->role->loop, on_batch_due, batch),
        .delay_ms = delay_ms,
    };
}

struct link *link_start(const struct role *role, struct client *client, struct fleet *fleet,
                        const struct link_events *events)
{
    struct link *link = xmalloc(sizeof *link);
    *link = (struct link){
        .role = role,
        .fleet = fleet,
        .events = events,
        .next_attempt = timer_new(role->loop, attempt, link),
    };
    batch_init(&link->urgent, link, URGENT_REPORT_MS);
    batch_init(&link->routine, link, ROUTINE_REPORT_MS);
    fleet->on_return = on_return;
    fleet->arg = link;
    if (role->in_cluster)
        link->lookout = lookout_start(client, attempt, link);
    attempt(link);
    return link;
}
