#include "base/poller.h"

#include <sys/epoll.h>

#include "base/alloc.h"

/* An epoll within the loop's. The kernel puts what it has reported behind all else that is ready.
 */
struct poller_line {
    int epoll;
    struct epoll_event turns[POLLER_TURNS];
    int turn_count; /* 0 but while they are being taken */
};

struct poller {
    int fd, events;
    poller_fn *ready;
    void *arg;
    struct poller_line *line;
    uv_poll_t handle[]; /* unless it is in a line */
};

/* In the loop itself */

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
    struct poller *poller = xmalloc(sizeof *poller + sizeof(uv_poll_t));
    *poller = (struct poller){.fd = fd, .ready = ready, .arg = arg};
    if (uv_poll_init(loop, poller->handle, fd) < 0)
        abort(); /* Only a closed, unpollable or already watched descriptor: a bug. */
    poller_set(poller, events);
    return poller;
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct poller, handle));
}

/* In a line */

static uint32_t to_epoll(int events)
{
    return (events & UV_READABLE ? EPOLLIN : 0) | (events & UV_WRITABLE ? EPOLLOUT : 0) |
           (events & UV_PRIORITIZED ? EPOLLPRI : 0);
}

/* As libuv would tell them. */
static int from_epoll(uint32_t found, int wanted)
{
    int events = (found & EPOLLIN ? UV_READABLE : 0) | (found & EPOLLOUT ? UV_WRITABLE : 0) |
                 (found & EPOLLPRI ? UV_PRIORITIZED : 0);
    events &= wanted;
    return (found & EPOLLERR) || (!events && (found & EPOLLHUP)) ? wanted : events;
}

static void take_turns(int ready, void *arg)
{
    (void)ready;
    struct poller_line *line = arg;
    line->turn_count = epoll_wait(line->epoll, line->turns, POLLER_TURNS, 0);
    for (int i = 0; i < line->turn_count; i++) {
        struct poller *poller = line->turns[i].data.ptr;
        int events = poller ? from_epoll(line->turns[i].events, poller->events) : 0;
        if (events)
            poller->ready(events, poller->arg);
    }
    line->turn_count = 0;
}

struct poller_line *poller_line_new(uv_loop_t *loop)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0)
        return NULL;
    struct poller_line *line = xcalloc(1, sizeof *line);
    line->epoll = epoll;
    poller_new(loop, epoll, UV_READABLE, take_turns, line);
    return line;
}

struct poller *poller_new_in(struct poller_line *line, int fd, int events, poller_fn *ready,
                             void *arg)
{
    struct poller *poller = xmalloc(sizeof *poller);
    *poller = (struct poller){.fd = fd, .ready = ready, .arg = arg, .line = line};
    poller_set(poller, events);
    return poller;
}

static void set_in_line(struct poller *poller, int events)
{
    int change = poller->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (!events)
        change = EPOLL_CTL_DEL;
    struct epoll_event wanted = {.events = to_epoll(events), .data.ptr = poller};
    if (epoll_ctl(poller->line->epoll, change, poller->fd, &wanted) < 0)
        abort(); /* As libuv does: it is a bug, or the kernel has no memory. */
}

static void leave_line(struct poller *poller)
{
    struct poller_line *line = poller->line;
    poller_set(poller, 0);
    for (int i = 0; i < line->turn_count; i++)
        if (line->turns[i].data.ptr == poller)
            line->turns[i].data.ptr = NULL;
    free(poller);
}

/* In either */

void poller_set(struct poller *poller, int events)
{
    if (events == poller->events)
        return;
    if (poller->line)
        set_in_line(poller, events);
    else if (events)
        uv_poll_start(poller->handle, events, on_ready);
    else
        uv_poll_stop(poller->handle);
    poller->events = events;
}

void poller_free(struct poller *poller)
{
    if (poller && poller->line)
        leave_line(poller);
    else if (poller)
        uv_close((uv_handle_t *)poller->handle, on_closed);
}
