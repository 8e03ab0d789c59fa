#include "base/timer.h"

#include "base/alloc.h"

#define NEVER UINT64_MAX

struct timer {
    uv_timer_t handle;
    uint64_t due;   /* when the owner wants it */
    uint64_t armed; /* when the loop will wake us; never after due */
    void (*fire)(void *arg);
    void *arg;
};

static void on_wake(uv_timer_t *handle);

static void arm(struct timer *timer)
{
    timer->armed = timer->due;
    uv_timer_start(&timer->handle, on_wake, timer->due - uv_now(timer->handle.loop), 0);
}

static void on_wake(uv_timer_t *handle)
{
    struct timer *timer = CONTAINER_OF(handle, struct timer, handle);
    timer->armed = NEVER;
    if (timer->due == NEVER)
        return;
    if (timer->due > uv_now(handle->loop)) {
        arm(timer);
        return;
    }
    timer->due = NEVER;
    timer->fire(timer->arg);
}

struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *arg), void *arg)
{
    struct timer *timer = xmalloc(sizeof *timer);
    *timer = (struct timer){.due = NEVER, .armed = NEVER, .fire = fire, .arg = arg};
    uv_timer_init(loop, &timer->handle);
    return timer;
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    timer->due = uv_now(timer->handle.loop) + (uint64_t)MAX(delay_ms, 0);
    if (timer->due < timer->armed)
        arm(timer);
}

void timer_start_by(struct timer *timer, int64_t delay_ms)
{
    if (uv_now(timer->handle.loop) + (uint64_t)MAX(delay_ms, 0) < timer->due)
        timer_start(timer, delay_ms);
}

void timer_stop(struct timer *timer)
{
    timer->due = NEVER;
}

bool timer_is_running(const struct timer *timer)
{
    return timer->due != NEVER;
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct timer, handle));
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, on_closed);
}
