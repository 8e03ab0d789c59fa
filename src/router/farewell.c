#include "router/farewell.h"

#include "http/drain.h"
#include "model/scale.h"

enum {
    LINGER_MS = 3000, /* for Services and ingress controllers to learn that the pod is going */
    REVIEW_MS = 20,
};

struct farewell {
    struct router *router;
    uv_signal_t terminate;
    struct timer *review;
    bool has_begun;
};

static bool has_running_calls(const struct fleet *fleet)
{
    MAP_FOR_EACH(entry, &fleet->targets)
        if (((const struct target *)entry->value)->active)
            return true;
    return false;
}

/* A call outlives a caller who has left, and its slot is not free until it ends. */
static void leave_once_idle(void *arg)
{
    struct farewell *farewell = arg;
    if (has_running_calls(&farewell->router->fleet)) {
        timer_start(farewell->review, REVIEW_MS);
        return;
    }
    link_say_goodbye(farewell->router->link);
    _exit(0);
}

static void on_terminate(uv_signal_t *handle, int number)
{
    (void)number;
    struct farewell *farewell = handle->data;
    struct http_drain drain = {
        .servers = farewell->router->servers,
        .count = ARRAY_LEN(farewell->router->servers),
        .linger_ms = LINGER_MS,
        .deadline_ms = SCALE_LONGEST_CALL_MS, /* The pod's grace period usually comes first. */
        .on_done = leave_once_idle,
        .arg = farewell,
    };
    if (!farewell->has_begun)
        http_drain_start(handle->loop, &drain);
    farewell->has_begun = true;
}

void farewell_prepare(struct router *router)
{
    struct farewell *farewell = xmalloc(sizeof *farewell);
    *farewell = (struct farewell){
        .router = router,
        .terminate.data = farewell,
        .review = timer_new(router->role->loop, leave_once_idle, farewell),
    };
    uv_signal_init(router->role->loop, &farewell->terminate);
    uv_signal_start(&farewell->terminate, on_terminate, SIGTERM);
}
