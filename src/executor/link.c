#include "executor/link.h"

#include "base/text.h"
#include "base/units.h"
#include "executor/canary.h"
#include "executor/cell.h"
#include "executor/function.h"
#include "executor/history.h"
#include "executor/lending.h"
#include "executor/workload.h"

#define PROTOCOL "kaon-link.v1"

enum {
    HELLO_GRACE_MS = 2000,
    ABSENCE_MS = 2000, /* for a router in a cluster to come back */
};

static void touch_every_instance(void *arg)
{
    struct executor *executor = arg;
    MAP_FOR_EACH(entry, &executor->instances) {
        struct instance *instance = entry->value;
        workload_touch(instance->cell->workload);
    }
}

void link_await_routers(struct executor *executor)
{
    executor->hello_grace = timer_new(executor->role->loop, touch_every_instance, executor);
    if (map_size(&executor->instances) > 0)
        timer_start(executor->hello_grace, HELLO_GRACE_MS);
}

static struct instance *instance_named(const struct router *router, const json_t *message)
{
    return map_get(&router->executor->instances, slice_of(json_text_at(message, "instance", "")));
}

static void free_router(struct router *router, bool is_vouched_for)
{
    list_remove(&router->node);
    lending_on_router_lost(router, is_vouched_for);
    lines_free(router->lines);
    timer_free(router->absence);
    free(router->name);
    free(router);
}

/* The old connection of a router that has come back may not have been seen to close yet. If it
 * still holds slots then it has not restarted, and its calls are in good hands. */
static void drop_earlier_links(const struct router *router, bool holds_slots)
{
    LIST_FOR_EACH(other, &router->executor->routers, struct router, node)
        if (other != router && text_equal(other->name, router->name))
            free_router(other, holds_slots);
}

/* In a cluster nobody knows how many there are. */
static bool all_have_said_hello(const struct executor *executor)
{
    const struct role *role = executor->role;
    int64_t greeted = 0;
    LIST_FOR_EACH(router, &executor->routers, struct router, node)
        greeted += router->has_said_hello;
    return !role->in_cluster &&
           greeted >= MAX(role->settings.routers, (int64_t)role->routers_running);
}

static void on_hello(struct router *router, const json_t *message)
{
    struct executor *executor = router->executor;
    const json_t *holds = json_at(message, "holds");
    /* On one machine a close is seen at once, and a namesake is one that an upgrade relieves. */
    if (executor->role->in_cluster)
        drop_earlier_links(router, json_array_size(holds) > 0);
    for (size_t i = 0; i < json_array_size(holds); i++) {
        const json_t *hold = json_array_get(holds, i);
        struct instance *instance = instance_named(router, hold);
        if (instance)
            lending_on_hold(router, instance, json_int_at(hold, "slots", 0));
        else
            lines_send(router->lines,
                       json_pack("{ss ss ss}", "type", "gone", "instance",
                                 json_text_at(hold, "instance", ""), "reason", "crashed"));
    }
    router->has_said_hello = true;
    if (all_have_said_hello(executor))
        timer_stop(executor->hello_grace);
    touch_every_instance(executor);
}

static const struct {
    const char *error, *message;
} refusals[] = {
    [ABSENCE_NOT_KNOWN_YET] = {"unavailable", "the executor does not know this revision yet"},
    [ABSENCE_GONE] = {"not-found", "the function has no such revision"},
    [ABSENCE_BUILDING] = {"unavailable", "the revision is being built"},
    [ABSENCE_NOT_BUILT] = {"load-failed", "the revision's build did not succeed"},
};

static void on_load(struct router *router, const json_t *message)
{
    const char *target = json_text_at(message, "target", "");
    struct autoscaler_load load = {
        .waiting = json_int_at(message, "waiting", 0),
        .active = json_int_at(message, "active", 0),
        .lag = json_int_at(message, "lag", 0),
        .calls = json_int_at(message, "calls", 0),
        .busy_us = json_int_at(message, "busyUs", 0),
    };
    enum absence absence;
    struct workload *workload = function_workload_of_target(router->executor, target, &absence);
    if (workload) {
        canary_count(workload, json_at(message, "tally"));
        lending_on_load(router, workload, &load);
    } else if (load.waiting > 0) {
        lending_refuse_target(router, target, refusals[absence].error, refusals[absence].message);
    }
}

static void on_return(struct router *router, const json_t *message)
{
    struct instance *instance = instance_named(router, message);
    if (instance)
        lending_on_return(router, instance, json_int_at(message, "slots", 0));
}

static void on_lasting(struct router *router, const json_t *message)
{
    struct instance *instance = instance_named(router, message);
    if (instance)
        lending_on_lasting(router, instance, json_int_at(message, "slots", 0));
}

static void on_fault(struct router *router, const json_t *message)
{
    struct instance *instance = instance_named(router, message);
    if (!instance || instance->is_faulty)
        return;

    const struct workload *workload = instance->cell->workload;
    const char *reason = json_text_at(message, "reason", "");
    AUTO_FREE char *note = NULL;
    if (text_equal(reason, "timeout"))
        note = xasprintf(
            "an instance was stopped: a call ran past its timeout of %s, which --timeout raises",
            duration_format(workload->revision.timeout_ms).text);
    else if (text_equal(reason, "out-of-memory"))
        note = xasprintf(
            "an instance was stopped: it ran out of memory: its limit is %s, which --memory raises",
            size_format(workload->revision.memory).text);

    if (note)
        history_add_failure(workload, instance->id, note);
    instance->has_broken = !note;
    instance_condemn(instance);
}

static void on_failure(struct router *router, const json_t *message)
{
    const struct workload *workload =
        function_workload_of_target(router->executor, json_text_at(message, "target", ""), NULL);
    if (workload)
        history_log(workload, json_text_at(message, "instance", NULL),
                    json_text_at(message, "request", NULL), json_text_at(message, "message", ""));
}

static void on_goodbye(struct router *router, const json_t *message)
{
    (void)message;
    router->has_said_goodbye = true;
}

static void on_message(const json_t *message, void *arg)
{
    static const struct {
        const char *type;
        void (*handle)(struct router *router, const json_t *message);
    } handlers[] = {
        {"load", on_load},       {"return", on_return},   {"hello", on_hello},
        {"fault", on_fault},     {"failure", on_failure}, {"goodbye", on_goodbye},
        {"lasting", on_lasting},
    };
    const char *type = json_text_at(message, "type", "");
    for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
        if (text_equal(type, handlers[i].type))
            handlers[i].handle(arg, message);
}

static void give_up_on(void *arg)
{
    free_router(arg, false);
}

/* Between machines a link can break while the router goes on using its slots. */
static void on_close(void *arg)
{
    struct router *router = arg;
    const struct role *role = router->executor->role;
    if (!role->in_cluster || router->has_said_goodbye) {
        free_router(router, router->has_said_goodbye);
        return;
    }
    router->absence = timer_new(role->loop, give_up_on, router);
    timer_start(router->absence, ABSENCE_MS);
    lending_on_router_absent(router);
}

void link_accept(struct executor *executor, struct http_request *request)
{
    static const struct lines_events events = {.on_message = on_message, .on_close = on_close};

    AUTO_FREE char *name = http_request_parameter(request, "router");
    if (!name || !slice_equal(http_request_header(request, SLICE("upgrade")), SLICE(PROTOCOL))) {
        http_respond_problem(request, 400, "a link needs ?router=NAME and Upgrade: " PROTOCOL);
        return;
    }
    int fd = http_response_upgrade(request, PROTOCOL);
    if (fd < 0)
        return;

    struct router *router = xmalloc(sizeof *router);
    *router = (struct router){.executor = executor, .name = take_ptr(&name)};
    router->lines = lines_new(executor->role->loop, fd, &events, router);
    list_append(&executor->routers, &router->node);
}

void link_flush(struct executor *executor)
{
    LIST_FOR_EACH(router, &executor->routers, struct router, node)
        lines_flush(router->lines);
}
