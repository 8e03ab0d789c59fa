/* calls.h: a pod's port for calls. It admits those with the pod's pass, and holds each instance to
 * its concurrency however many routers there are. It knows an instance only as an address, and
 * nothing of how that came to serve. Loop thread only. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct calls;

struct calls_events {
    /* For the readiness probe: why the pod is not ready, or NULL. */
    const char *(*unready)(void *arg);
    /* The instance is still on a call that its router gave up long ago. */
    void (*on_stuck)(int64_t instance, void *arg);
};

struct calls_terms {
    const char *pass;
    int64_t concurrency;
    int64_t timeout_ms; /* for which a call may outlast its router */
};

/* Listens, and refuses every call until calls_admit. Borrows events. Lasts as long as the process.
 */
int calls_open(uv_loop_t *loop, const struct calls_events *events, void *arg, struct calls **ret,
               struct error *err);

/* Once. Copies terms. */
void calls_admit(struct calls *calls, const struct calls_terms *terms);

/* Numbers must rise. Copies address. */
void calls_add_instance(struct calls *calls, int64_t number, const char *address);

/* Calls that it has are read to their end. */
void calls_remove_instance(struct calls *calls, int64_t number);

/* Refuses every call from now on, and calls done once the running ones have been answered. */
void calls_leave(struct calls *calls, void (*done)(void *arg), void *arg);
