/* properties.h: between an AMQP message's properties and an event's attributes and headers. */
#pragma once

#include "model/event.h"
#include "triggers/amqp/rabbitmq.h"

void properties_read(const amqp_basic_properties_t *properties, struct slice exchange,
                     struct slice routing_key, struct event *event);

/* Those of a persistent message. They borrow from the arguments, and the caller frees
 * headers.entries. */
amqp_basic_properties_t properties_of(const struct event *event, struct slice correlation);
