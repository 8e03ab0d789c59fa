#include "router/farewell.h"

#include "client/follower.h"
#include "client/usage_sender.h"
#include "http/drain.h"
#include "model/scale.h"
#include "router/lasting.h"
#include "trace/tracer.h"

enum {
    LINGER_MS = 3000, /* for Services and ingress controllers to learn that the pod is going */
    REVIEW_MS = 20,
    FLUSH_REVIEW_MS = 2,
};

static const int handled_signals[] = {SIGTERM, ROLE_SIGNAL_CLOSING, ROLE_SIGNAL_RELIEVED};

struct farewell {
    struct router *router;
    uv_signal_t signals[ARRAY_LEN(handled_signals)];
    struct timer *review;
    char *parting_name; /* NULL unless it has been relieved */
    bool is_stopping;
    bool is_shut; /* every listener has been drained */
};

/* Beside a successor nobody waits for us, so they get time to end by themselves. */
static void end_lasting_calls(void *arg)
{
    const struct farewell *farewell = arg;
    struct router *router = farewell->router;
    lasting_end_all(router, farewell->is_stopping ? 0 : router->role->settings.drain_timeout_ms);
}

/* Drains the listeners up to last. Whoever asked us to go decides how long is too long. */
static void drain(struct farewell *farewell, enum role_socket last, void (*on_done)(void *arg))
{
    const struct role *role = farewell->router->role;
    struct http_drain drain = {
        .servers = farewell->router->servers,
        .count = (size_t)last + 1,
        .linger_ms = role->in_cluster ? LINGER_MS : 0,
        .deadline_ms = SCALE_LONGEST_CALL_MS,
        .has_successor = !farewell->is_stopping && farewell->parting_name,
        .on_closed = end_lasting_calls,
        .on_done = on_done,
        .arg = farewell,
    };
    http_drain_start(role->loop, &drain);
}

static bool has_calls(const struct fleet *fleet)
{
    MAP_FOR_EACH(entry, &fleet->targets) {
        const struct target *target = entry->value;
        if (target->active || target->queue.length)
            return true;
    }
    return false;
}

static void on_shut(void *arg)
{
    struct farewell *farewell = arg;
    farewell->is_shut = true;
    timer_start(farewell->review, 0);
}

/* A call outlives a caller who has left, and its slot is not free until it ends. */
static void leave_once_idle(void *arg)
{
    struct farewell *farewell = arg;
    if (has_calls(&farewell->router->fleet)) {
        timer_start(farewell->review, REVIEW_MS);
    } else if (!farewell->is_shut) {
        drain(farewell, ROLE_SOCKET_CALLS, on_shut);
    } else if (!usage_sender_flush(farewell->router->usage)) {
        timer_start(farewell->review, FLUSH_REVIEW_MS);
    } else {
        link_say_goodbye(farewell->router->link);
        tracer_finish();
        _exit(0);
    }
}

static void await_next_signal(void *arg)
{
    (void)arg;
}

static void make_way(struct farewell *farewell)
{
    /* The successor has our name, and a sync must wait for us both. */
    struct router *router = farewell->router;
    farewell->parting_name = xasprintf("%s-%d", router->role->name, getpid());
    follower_rename(router->follower, farewell->parting_name);
    drain(farewell, ROLE_SOCKET_CALLS, on_shut);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct farewell *farewell = handle->data;
    if (number == ROLE_SIGNAL_RELIEVED) {
        if (!farewell->parting_name)
            make_way(farewell);
        return;
    }
    farewell->is_stopping = true;
    if (number == ROLE_SIGNAL_CLOSING)
        drain(farewell, ROLE_SOCKET_PUBLIC, await_next_signal);
    else if (farewell->router->role->in_cluster)
        drain(farewell, ROLE_SOCKET_CALLS, on_shut);
    else
        drain(farewell, ROLE_SOCKET_INVOKE, leave_once_idle);
}

void farewell_prepare(struct router *router)
{
    uv_loop_t *loop = router->role->loop;
    struct farewell *farewell = xmalloc(sizeof *farewell);
    *farewell = (struct farewell){
        .router = router,
        .review = timer_new(loop, leave_once_idle, farewell),
    };
    for (size_t i = 0; i < ARRAY_LEN(handled_signals); i++) {
        uv_signal_init(loop, &farewell->signals[i]);
        farewell->signals[i].data = farewell;
        uv_signal_start(&farewell->signals[i], on_signal, handled_signals[i]);
    }
}
