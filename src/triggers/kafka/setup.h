/* setup.h: librdkafka's handles, made from a trigger's config and secret. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "triggers/delivery/source.h"

/* All report everything as events on their queues, and call nothing back. The caller owns *ret. */
int setup_consumer(const struct source_options *options, rd_kafka_t **ret, struct error *err);
int setup_producer(const struct source_options *options, rd_kafka_t **ret, struct error *err);
/* One that puts each record in a batch of its own. */
int setup_single_producer(const struct source_options *options, rd_kafka_t **ret,
                          struct error *err);

/* Has librdkafka's threads add to an eventfd whenever the queue stops being empty. */
void setup_wakeup(rd_kafka_queue_t *queue, int event_fd);
