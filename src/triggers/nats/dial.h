/* dial.h: a connection to NATS, as a trigger's config and Secret describe it. */
#pragma once

#include <nats/nats.h>

#include "base/json.h"

/* cnats calls these on a thread of its own. closed comes last, and only if dial succeeded. */
struct dial_events {
    natsErrHandler error;
    natsConnectionHandler closed;
    void *arg;
};

/* Blocks. The connection never reconnects, and closes itself when the server stops answering. */
int dial(const json_t *config, const json_t *secret, const char *name,
         const struct dial_events *events, natsConnection **ret, struct error *err);

/* Explains this thread's last failed call of cnats. Returns -EIO. */
int dial_explain(natsStatus status, struct error *err);
