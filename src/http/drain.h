/* drain.h: ends a process's servers without failing a request. Loop thread only.
 *
 * Whoever sends us clients learns late that we are going. So at first the servers still accept, and
 * only close each connection with its next response. Then they stop listening, close the
 * connections that are idle, and wait for the rest. */
#pragma once

#include "http/server.h"

struct http_drain {
    struct http_server *const *servers;
    size_t count;
    int64_t linger_ms;   /* of still accepting */
    int64_t deadline_ms; /* after which requests are no longer waited for */
    /* Another process serves the same listeners, so there is no hurry: an idle connection is kept
     * for its next request, or for as long as it would have been anyway. */
    bool has_successor;
    /* When the lingering is over: the time to end responses that have no end. May be NULL. */
    void (*on_closed)(void *arg);
    void (*on_done)(void *arg);
    void *arg;
};

/* Copies drain, and borrows its servers. A second drain may overtake the first. */
void http_drain_start(uv_loop_t *loop, const struct http_drain *drain);
