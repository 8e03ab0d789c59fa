#include "triggers/mqtt/properties.h"

#include <mqtt_protocol.h>

#include "triggers/remote/correlation.h"
#include "triggers/remote/headers.h"

/* The library gives NULL for an empty text. */
static struct slice slice_or_empty(const char *text)
{
    return slice_of(text ?: "");
}

static void read_text(const mosquitto_property *properties, int which, struct slice header,
                      struct event *event)
{
    AUTO_FREE char *text = NULL;
    if (mosquitto_property_read_string(properties, which, &text, false) && text && *text)
        event_add_header(event, header, slice_of(text));
}

static void read_user_properties(const mosquitto_property *rest, struct event *event)
{
    for (bool skips = false; rest; skips = true) {
        AUTO_FREE char *name = NULL;
        AUTO_FREE char *value = NULL;
        rest = mosquitto_property_read_string_pair(rest, MQTT_PROP_USER_PROPERTY, &name, &value,
                                                   skips);
        if (rest)
            event_add_header(event, slice_or_empty(name), slice_or_empty(value));
    }
}

void properties_read(const mosquitto_property *properties, struct event *event)
{
    read_text(properties, MQTT_PROP_CONTENT_TYPE, SLICE("content-type"), event);
    read_text(properties, MQTT_PROP_RESPONSE_TOPIC, SLICE("reply-to"), event);

    AUTO_FREE void *correlation = NULL;
    uint16_t length = 0;
    if (mosquitto_property_read_binary(properties, MQTT_PROP_CORRELATION_DATA, &correlation,
                                       &length, false))
        correlation_keep(event, (struct slice){correlation, length});

    read_user_properties(properties, event);
}

static void add_header(mosquitto_property **properties, struct slice name, struct slice value)
{
    AUTO_FREE char *name_text = xstrndup(name.data, name.length);
    AUTO_FREE char *text = xstrndup(value.data ?: "", value.length);
    if (slice_equal(name, SLICE("content-type")))
        mosquitto_property_add_string(properties, MQTT_PROP_CONTENT_TYPE, text);
    else
        mosquitto_property_add_string_pair(properties, MQTT_PROP_USER_PROPERTY, name_text, text);
}

mosquitto_property *properties_of(const struct event *event, const struct event *cause)
{
    mosquitto_property *properties = NULL;
    AUTO_BUFFER struct buffer headers = {0};
    headers_with_id(event, &headers);

    struct slice rest = buffer_slice(&headers), name, value;
    while (event_next_header(&rest, &name, &value))
        add_header(&properties, name, value);

    AUTO_BUFFER struct buffer correlation = {0};
    correlation_recall(cause, &correlation);
    if (correlation.length > 0 && correlation.length <= UINT16_MAX)
        mosquitto_property_add_binary(&properties, MQTT_PROP_CORRELATION_DATA, correlation.data,
                                      (uint16_t)correlation.length);
    return properties;
}
