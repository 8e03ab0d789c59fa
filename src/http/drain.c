#include "http/drain.h"

#include "base/alloc.h"
#include "http/connection.h"

enum { REVIEW_MS = 20 };

struct progress {
    struct http_drain drain;
    uv_loop_t *loop;
    struct timer *timer;
    bool is_closed;
    uint64_t deadline;
};

static bool has_connections(const struct http_drain *drain)
{
    for (size_t i = 0; i < drain->count; i++)
        if (drain->servers[i]->connections.first)
            return true;
    return false;
}

static void review(void *arg)
{
    struct progress *progress = arg;
    struct http_drain drain = progress->drain;
    if (!progress->is_closed) {
        progress->is_closed = true;
        for (size_t i = 0; i < drain.count; i++)
            http_server_close(drain.servers[i], drain.has_successor);
        if (drain.on_closed)
            drain.on_closed(drain.arg);
    }
    if (has_connections(&drain) && uv_now(progress->loop) < progress->deadline) {
        timer_start(progress->timer, REVIEW_MS);
        return;
    }
    timer_free(progress->timer);
    free(progress);
    drain.on_done(drain.arg);
}

void http_drain_start(uv_loop_t *loop, const struct http_drain *drain)
{
    struct progress *progress = xmalloc(sizeof *progress);
    *progress = (struct progress){
        .drain = *drain,
        .loop = loop,
        .timer = timer_new(loop, review, progress),
        .deadline = uv_now(loop) + (uint64_t)drain->deadline_ms,
    };
    for (size_t i = 0; i < drain->count; i++)
        drain->servers[i]->is_draining = true;
    timer_start(progress->timer, drain->linger_ms);
}
