#include "base/poller.h"

#include "base/alloc.h"

struct poller {
    uv_poll_t handle;
    int events;
    poller_fn *ready;
    void *arg;
};

static void on_ready(uv_poll_t *handle, int status, int events)
{
    struct poller *poller = CONTAINER_OF(handle, struct poller, handle);
    if (status < 0) {
        /* libuv stops polling at an error, but there may be input left to read. */
        events = poller->events;
        uv_poll_start(handle, events, on_ready);
    }
    poller->ready(events, poller->arg);
}

struct poller *poller_new(uv_loop_t *loop, int fd, int events, poller_fn *ready, void *arg)
{
    struct poller *poller = xmalloc(sizeof *poller);
    *poller = (struct poller){.ready = ready, .arg = arg};
    if (uv_poll_init(loop, &poller->handle, fd) < 0)
        abort(); /* Only a closed, unpollable or already watched descriptor: a bug. */
    poller_set(poller, events);
    return poller;
}

void poller_set(struct poller *poller, int events)
{
    if (events == poller->events)
        return;
    poller->events = events;
    if (events)
        uv_poll_start(&poller->handle, events, on_ready);
    else
        uv_poll_stop(&poller->handle);
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct poller, handle));
}

void poller_free(struct poller *poller)
{
    if (poller)
        uv_close((uv_handle_t *)&poller->handle, on_closed);
}
