/* publisher.h: the connection that sends replies and dead letters, at QoS 1.
 *
 * It is not the subscriber's, which cannot write while the built-in queue is full, and the queue
 * cannot empty while replies wait. It connects when there is something to send. */
#pragma once

#include "triggers/delivery/source.h"

struct publisher;

struct publisher *publisher_new(struct inlet *inlet, const struct source_options *options);
void publisher_send(struct publisher *publisher, struct publication *publication);
void publisher_free(struct publisher *publisher);
