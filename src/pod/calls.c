#include "pod/calls.h"

#include <sodium.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "http/drain.h"
#include "pod/port.h"
#include "pod/slot.h"

enum {
    /* An executor lends an instance as it asks for it, and a call can be the quicker of the two. */
    EARLY_WAIT_MS = 1000,
    MOST_EARLY_CALLS = 1024,
    LAST_BYTES_MS = 30000, /* for routers to take the ends of their replies */
};

struct calls {
    uv_loop_t *loop;
    struct http_server *server;
    const struct calls_events *events;
    void *arg;

    char *pass;
    int64_t concurrency, timeout_ms;
    struct map instances; /* by number */
    int64_t last_number;
    struct list early; /* of struct early_call */
    size_t running;

    bool is_leaving;
    void (*on_left)(void *arg);
    void *on_left_arg;
};

struct instance {
    struct calls *calls;
    int64_t number;
    char *address;
    struct list idle; /* of slots, the last used first */
    int64_t running;
    bool is_removed;
};

struct early_call {
    struct list_node node;
    struct http_request *request;
    int64_t number;
    struct timer *deadline;
};

static void release_if_unused(struct instance *instance)
{
    if (!instance->is_removed || instance->running > 0)
        return;
    LIST_FOR_EACH(slot, &instance->idle, struct slot, node)
        slot_free(slot);
    free(instance->address);
    free(instance);
}

static void leave_if_idle(struct calls *calls)
{
    if (!calls->on_left || calls->running > 0)
        return;
    struct http_drain drain = {
        .servers = &calls->server,
        .count = 1,
        .deadline_ms = LAST_BYTES_MS,
        .on_done = take_ptr(&calls->on_left),
        .arg = calls->on_left_arg,
    };
    http_drain_start(calls->loop, &drain);
}

static void on_slot_free(struct slot *slot)
{
    struct instance *instance = slot->owner;
    struct calls *calls = instance->calls;
    list_prepend(&instance->idle, &slot->node);
    instance->running--;
    calls->running--;
    release_if_unused(instance);
    leave_if_idle(calls);
}

static void on_slot_stuck(struct slot *slot)
{
    struct instance *instance = slot->owner;
    struct calls *calls = instance->calls;
    int64_t number = instance->number;
    calls_remove_instance(calls, number);
    on_slot_free(slot);
    calls->events->on_stuck(number, calls->arg);
}

static void give_to(struct instance *instance, struct http_request *request)
{
    static const struct slot_events events = {on_slot_free, on_slot_stuck};

    struct calls *calls = instance->calls;
    if (instance->running >= calls->concurrency) {
        slot_refuse(request, 503, "busy");
        return;
    }
    if (!instance->idle.first)
        list_prepend(&instance->idle,
                     &slot_new(calls->loop, calls->timeout_ms, &events, instance)->node);

    struct slot *slot = LIST_FIRST(&instance->idle, struct slot, node);
    if (!slot_take(slot, instance->address, request)) {
        slot_refuse(request, 503, "gone");
        return;
    }
    list_remove(&slot->node);
    instance->running++;
    calls->running++;
}

static void early_call_free(void *arg)
{
    struct early_call *call = arg;
    list_remove(&call->node);
    timer_free(call->deadline);
    free(call);
}

static void refuse_early_call(void *arg)
{
    struct early_call *call = arg;
    slot_refuse(call->request, 503, "gone");
    early_call_free(call);
}

static void hold_early_call(struct calls *calls, struct http_request *request, int64_t number)
{
    static const struct http_request_events events = {.on_abort = early_call_free};

    struct early_call *call = xmalloc(sizeof *call);
    *call = (struct early_call){
        .request = request,
        .number = number,
        .deadline = timer_new(calls->loop, refuse_early_call, call),
    };
    timer_start(call->deadline, EARLY_WAIT_MS);
    list_append(&calls->early, &call->node);
    http_request_listen(request, &events, call);
    http_request_pause(request);
}

static void dispatch(struct calls *calls, struct http_request *request, int64_t number)
{
    struct instance *instance = map_get(&calls->instances, SLICE_BYTES(number));
    if (calls->is_leaving)
        slot_refuse(request, 503, "leaving");
    else if (instance)
        give_to(instance, request);
    else if (number > calls->last_number && calls->early.length < MOST_EARLY_CALLS)
        hold_early_call(calls, request, number);
    else
        slot_refuse(request, 503, "gone");
}

/* The number of the instance that a genuine pass names, or -EACCES. */
static int64_t check_pass(const struct calls *calls, struct slice shown)
{
    int64_t number;
    if (text_parse_number(slice_split(&shown, ':'), &number) < 0 ||
        shown.length != strlen(calls->pass) ||
        sodium_memcmp(shown.data, calls->pass, shown.length) != 0)
        return -EACCES;
    return number;
}

static void answer_probe(const struct calls *calls, struct http_request *request)
{
    const char *reason = calls->events->unready(calls->arg);
    if (reason) {
        http_respond_problem(request, 503, "%s", reason);
        return;
    }
    http_response_begin(request, 200);
    http_response_body(request, 0);
    http_response_end(request);
}

static void on_request(struct http_request *request, void *arg)
{
    struct calls *calls = arg;
    struct slice shown = http_request_header(request, SLICE(POD_HEADER_PASS));
    if (!shown.data && slice_equal(request->path, SLICE("/readyz"))) {
        answer_probe(calls, request);
        return;
    }
    if (!calls->pass) {
        slot_refuse(request, 503, "gone");
        return;
    }
    int64_t number = shown.data ? check_pass(calls, shown) : -EACCES;
    if (number < 0)
        slot_refuse(request, 403, "pass");
    else
        dispatch(calls, request, number);
}

int calls_open(uv_loop_t *loop, const struct calls_events *events, void *arg, struct calls **ret,
               struct error *err)
{
    int listener;
    int r = port_listen(POD_PORT_CALLS, &listener, err);
    if (r < 0)
        return r;

    struct calls *calls = xmalloc(sizeof *calls);
    *calls = (struct calls){.loop = loop, .events = events, .arg = arg, .last_number = -1};
    /* A router keeps its callers' deadlines. These are for one that has vanished. */
    struct http_server_options options = {
        .header_timeout_ms = MINUTE_MS,
        .client_timeout_ms = HOUR_MS,
        .keep_alive_ms = HOUR_MS,
        .takes_roomy_heads = true,
        .on_request = on_request,
        .arg = calls,
    };
    calls->server = http_server_new(loop, listener, &options);
    *ret = calls;
    return 0;
}

void calls_admit(struct calls *calls, const struct calls_terms *terms)
{
    calls->pass = xstrdup(terms->pass);
    calls->concurrency = terms->concurrency;
    calls->timeout_ms = terms->timeout_ms;
}

void calls_add_instance(struct calls *calls, int64_t number, const char *address)
{
    struct instance *instance = xmalloc(sizeof *instance);
    *instance = (struct instance){.calls = calls, .number = number, .address = xstrdup(address)};
    map_put(&calls->instances, SLICE_BYTES(number), instance);
    calls->last_number = number;

    LIST_FOR_EACH(call, &calls->early, struct early_call, node) {
        if (call->number != number)
            continue;
        struct http_request *request = call->request;
        early_call_free(call);
        http_request_resume(request);
        dispatch(calls, request, number);
    }
}

void calls_remove_instance(struct calls *calls, int64_t number)
{
    struct instance *instance = map_remove(&calls->instances, SLICE_BYTES(number));
    if (!instance)
        return;
    instance->is_removed = true;
    release_if_unused(instance);
}

void calls_leave(struct calls *calls, void (*done)(void *arg), void *arg)
{
    calls->is_leaving = true;
    calls->on_left = done;
    calls->on_left_arg = arg;
    LIST_FOR_EACH(call, &calls->early, struct early_call, node)
        refuse_early_call(call);
    leave_if_idle(calls);
}
