/* properties.h: between the properties of an MQTT 5 message and an event's headers. */
#pragma once

#include <mosquitto.h>

#include "model/event.h"

/* properties may be NULL. */
void properties_read(const mosquitto_property *properties, struct event *event);

/* For an event that answers cause. Headers that MQTT cannot carry are left out. The caller frees
 * the result with mosquitto_property_free_all. */
mosquitto_property *properties_of(const struct event *event, const struct event *cause);
