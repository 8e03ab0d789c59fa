#include "triggers/kafka/record.h"

#include "base/clock.h"
#include "http/percent.h"
#include "model/cloudevent.h"

#define KAFKA_PREFIX "ce_"
#define HTTP_PREFIX "ce-"

static bool is_attribute(struct slice name, struct slice prefix)
{
    return name.length > prefix.length &&
           slice_equal_nocase((struct slice){name.data, prefix.length}, prefix);
}

/* Kafka carries an attribute as plain text, and HTTP percent-encoded. */
static void read_header(struct event *event, struct slice name, struct slice value)
{
    if (!is_attribute(name, SLICE(KAFKA_PREFIX)) && !is_attribute(name, SLICE(HTTP_PREFIX))) {
        event_add_header(event, name, value);
        return;
    }
    AUTO_BUFFER struct buffer renamed = {0}, encoded = {0};
    buffer_append(&renamed, SLICE(HTTP_PREFIX));
    buffer_append(&renamed, slice_skip(name, strlen(KAFKA_PREFIX)));
    event_encode_attribute(value, &encoded);
    event_add_header(event, buffer_slice(&renamed), buffer_slice(&encoded));
}

static void read_headers(const rd_kafka_message_t *record, struct event *event)
{
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(record, &headers))
        return;
    const char *name;
    const void *value;
    size_t length;
    for (size_t i = 0; !rd_kafka_header_get_all(headers, i, &name, &value, &length); i++)
        read_header(event, slice_of(name), (struct slice){value, length});
}

static void add_number(struct event *event, struct slice name, int64_t number)
{
    buffer_append(&event->headers, name);
    buffer_append(&event->headers, SLICE(": "));
    buffer_append_number(&event->headers, (uint64_t)number);
    buffer_append(&event->headers, SLICE("\r\n"));
}

static char *id_of(const rd_kafka_message_t *record, const char *topic)
{
    struct buffer id = {0};
    buffer_append(&id, slice_of(topic));
    buffer_append_byte(&id, ':');
    buffer_append_number(&id, (uint64_t)record->partition);
    buffer_append_byte(&id, ':');
    buffer_append_number(&id, (uint64_t)record->offset);
    return buffer_take(&id);
}

void record_to_event(const rd_kafka_message_t *record, struct event *event)
{
    event->topic = xstrdup(rd_kafka_topic_name(record->rkt));
    buffer_append(&event->key, (struct slice){record->key, record->key_len});
    buffer_append(&event->body, (struct slice){record->payload, record->len});

    add_number(event, SLICE("kafka-partition"), record->partition);
    add_number(event, SLICE("kafka-offset"), record->offset);
    if (!record->payload)
        event_add_header(event, SLICE("kafka-tombstone"), SLICE("true"));
    read_headers(record, event);

    if (!event->id)
        event->id = id_of(record, event->topic);
    int64_t wall_ms = rd_kafka_message_timestamp(record, NULL);
    if (wall_ms > 0) {
        struct timestamp time = timestamp_of(wall_ms);
        event_offer_attribute(event, "time", slice_of(time.text));
    }
}

static void write_header(rd_kafka_headers_t *headers, struct slice name, struct slice value)
{
    rd_kafka_header_add(headers, name.data, (ssize_t)name.length, value.data ?: "",
                        (ssize_t)value.length);
}

static void write_attribute(rd_kafka_headers_t *headers, struct slice name, struct slice value)
{
    AUTO_BUFFER struct buffer renamed = {0}, decoded = {0};
    buffer_append(&renamed, SLICE(KAFKA_PREFIX));
    buffer_append(&renamed, slice_skip(name, strlen(HTTP_PREFIX)));
    bool was_encoded = percent_decode(value, &decoded) == 0;
    write_header(headers, buffer_slice(&renamed), was_encoded ? buffer_slice(&decoded) : value);
}

rd_kafka_headers_t *record_binary_headers(const struct event *event)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_new(0);
    if (event->id)
        write_header(headers, SLICE(KAFKA_PREFIX "id"), slice_of(event->id));
    if (!event_header(event, SLICE(HTTP_PREFIX "specversion")).data)
        write_header(headers, SLICE(KAFKA_PREFIX "specversion"), SLICE("1.0"));

    struct slice rest = buffer_slice(&event->headers), name, value;
    while (event_next_header(&rest, &name, &value)) {
        if (is_attribute(name, SLICE(HTTP_PREFIX)))
            write_attribute(headers, name, value);
        else
            write_header(headers, name, value);
    }
    return headers;
}

rd_kafka_headers_t *record_structured_headers(const struct event *event)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_new(0);
    write_header(headers, SLICE("content-type"), SLICE(CLOUDEVENT_MEDIA_TYPE));

    struct slice rest = buffer_slice(&event->headers), name, value;
    while (event_next_header(&rest, &name, &value))
        if (!is_attribute(name, SLICE(HTTP_PREFIX)) && !slice_equal(name, SLICE("content-type")))
            write_header(headers, name, value);
    return headers;
}
