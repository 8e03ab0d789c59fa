/* record.h: between Kafka's records and events, by CloudEvents' Kafka binding. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "model/event.h"

/* Fills an empty event. */
void record_to_event(const rd_kafka_message_t *record, struct event *event);

/* The headers of an event's record in binary mode. The caller owns the result. */
rd_kafka_headers_t *record_binary_headers(const struct event *event);

/* The same in structured mode, where the attributes are in the value. */
rd_kafka_headers_t *record_structured_headers(const struct event *event);
