/* health.h: what a consumer's status says.
 *
 * librdkafka reconnects by itself. It reports failures, of which many are harmless, and never a
 * recovery. So a failure is only noted, and its statistics tell whether the group is in reach. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "triggers/delivery/source.h"

struct health {
    struct inlet *inlet;
    enum { HEALTH_CONNECTING, HEALTH_CONNECTED, HEALTH_DISCONNECTED } state;
    bool in_doubt; /* there has been a failure since it was last seen to be well */
    char reason[600];
};

/* Takes an error event. */
void health_note_error(struct health *health, rd_kafka_event_t *error);

/* Takes a statistics event. joined is whether the consumer has its share of the partitions. */
void health_review(struct health *health, rd_kafka_event_t *statistics, bool joined);

/* The consumer has joined, and knows where to read. */
void health_note_reading(struct health *health);
