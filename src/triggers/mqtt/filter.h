/* filter.h: which topics a trigger's filter stands for. Brokers add to what MQTT says of that. */
#pragma once

#include <stdbool.h>

/* Whether what is published to topic is sure to come through the filter. */
bool filter_takes(const char *filter, const char *topic);

/* Whether a message of this topic is sure to have come through some other filter. */
bool filter_rules_out(const char *filter, const char *topic);
