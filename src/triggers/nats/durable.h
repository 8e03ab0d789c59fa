/* durable.h: finds a trigger's stream, and makes or adopts its durable pull consumer. */
#pragma once

#include "triggers/nats/jetstream.h"

struct durable {
    struct inlet *inlet;
    const json_t *config;
    struct link *link;
    char *name;
    void (*ready)(void *arg);
    void *arg;

    /* Known by the time it is ready. The limits are the consumer's own, and 0 for none. */
    char *stream;
    int64_t ack_wait_ms;
    int64_t largest_batch, largest_batch_bytes, longest_pull_ms;
};

/* The first six members must be set. Ends by calling ready, or by failing the inlet. */
void durable_prepare(struct durable *durable);

void durable_release(struct durable *durable);
