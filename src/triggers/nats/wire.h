/* wire.h: the blocking half of a link. It makes every call of cnats that may wait for the socket.
 *
 * It runs on the link's worker thread. */
#pragma once

#include "base/json.h"
#include "base/worker.h"
#include "triggers/nats/relay.h"

/* Set by the loop before the first job, and from then on only read, but for the last two. */
struct wire {
    json_t *config, *secret;
    char *name;
    char *replies, *subject, *queue_group; /* what it subscribes to; the group may be NULL */
    struct relay *relay;

    natsConnection *connection;
    natsSubscription *subscriptions[RELAY_LINES];
};

enum wire_action {
    WIRE_CONNECT,
    WIRE_SEND,
    WIRE_SEND_SURELY, /* and wait until the server has read it */
    WIRE_UNSUBSCRIBE, /* from the subject; replies still come */
    WIRE_CLOSE,
};

struct wire_job {
    struct worker_job job;
    enum wire_action action;
    natsMsg *msg;
    uint64_t ticket; /* the link's */
    void *owner;

    int result;   /* -EINVAL for a message that the server would never take */
    char *reason; /* on failure */
};

/* A worker_run_fn, with a struct wire as arg. */
void wire_run(struct worker *worker, struct list *batch, void *arg);
