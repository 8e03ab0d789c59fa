/* dial.h: a connection to NATS, from a config and a Secret as the nats trigger has them. */
#pragma once

#include <nats/nats.h>

#include "base/json.h"

/* cnats calls these on a thread of its own. closed comes last, and only if dial succeeded. */
struct dial_events {
    natsErrHandler error;
    natsConnectionHandler closed;
    void *arg;
    int timeout_ms; /* of connecting to each server, and of a write; 0 for the usual */
};

/* Blocks. The connection never reconnects, and closes itself when the server stops answering. */
int dial(const json_t *config, const json_t *secret, const char *name,
         const struct dial_events *events, natsConnection **ret, struct error *err);

/* Explains this thread's last failed call of cnats. Returns -EIO. */
int dial_explain(natsStatus status, struct error *err);
