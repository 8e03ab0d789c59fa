/* slot.h: one connection to an instance, which carries one call at a time. Loop thread only. */
#pragma once

#include "base/list.h"
#include "http/server.h"

struct slot;

/* Each may free the slot. */
struct slot_events {
    /* The instance has finished with the call, whether or not its router is still there. */
    void (*on_free)(struct slot *slot);
    /* The same, but the instance is still on a call that its router gave up long ago. */
    void (*on_stuck)(struct slot *slot);
};

struct slot {
    struct list_node node; /* the owner's */
    void *owner;

    const struct slot_events *events;
    int64_t patience_ms;
    struct http_upstream *upstream;
    struct timer *patience;
    struct http_request *request; /* NULL while it is free, or once the router has left */
    bool half_closed;
    bool is_lasting, is_tunnel; /* as the reply turned out */
};

/* Borrows events. patience_ms is how long a call may run on without its router. */
struct slot *slot_new(uv_loop_t *loop, int64_t patience_ms, const struct slot_events *events,
                      void *owner);

/* Takes over as the request's handler, streaming both ways with back-pressure. False, with the
 * request untouched, if nothing listens at address. */
bool slot_take(struct slot *slot, const char *address, struct http_request *request);

/* It must carry no call. */
void slot_free(struct slot *slot);

/* Answers a call that no function has seen, so that its router may try elsewhere. */
void slot_refuse(struct http_request *request, int status, const char *reason);
