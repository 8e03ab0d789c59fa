#include "triggers/redis/entry.h"

#include "base/clock.h"
#include "base/text.h"
#include "http/percent.h"
#include "triggers/remote/headers.h"

/* Producers may choose ids that are mere counters. From 2001 to 2286, an id is taken for a time. */
#define EARLIEST_TIME_MS ((int64_t)1e12)
#define LATEST_TIME_MS ((int64_t)1e13)

static void read_message(const redisReply *fields, const redisReply *body, struct event *event)
{
    buffer_append(&event->body, reply_text(body));
    for (size_t i = 0; i < reply_length(fields); i += 2) {
        const redisReply *value = reply_at(fields, i + 1);
        if (value != body)
            event_add_header(event, reply_text(reply_at(fields, i)), reply_text(value));
    }
}

static void read_record(const redisReply *fields, struct event *event)
{
    AUTO_JSON json_t *record = json_object();
    for (size_t i = 0; i < reply_length(fields); i += 2) {
        AUTO_BUFFER struct buffer name = {0};
        text_append_utf8(&name, reply_text(reply_at(fields, i)));
        event_set_bytes(record, buffer_string(&name), reply_text(reply_at(fields, i + 1)));
    }
    json_append(&event->body, record);
    event_add_header(event, SLICE("content-type"), SLICE("application/json"));
}

void entry_to_event(struct slice id, const redisReply *fields, const char *body_field,
                    struct event *event)
{
    const redisReply *body = reply_field(fields, body_field);
    if (body)
        read_message(fields, body, event);
    else
        read_record(fields, event);

    event_offer_attribute(event, "id", id);
    int64_t ms;
    if (text_parse_number(slice_split(&id, '-'), &ms) == 0 && ms >= EARLIEST_TIME_MS &&
        ms < LATEST_TIME_MS) {
        struct timestamp added = timestamp_of(ms);
        event_offer_attribute(event, "time", slice_of(added.text));
    }
}

struct slice *entry_command(const char *stream, const struct event *event, const char *body_field,
                            struct buffer *scratch, size_t *ret_count)
{
    headers_with_id(event, scratch);

    const struct slice start[] = {
        SLICE("XADD"),        slice_of(stream),           SLICE("*"),
        slice_of(body_field), buffer_slice(&event->body),
    };
    size_t count = ARRAY_LEN(start);
    struct slice *words = memcpy(xmalloc(sizeof start), start, sizeof start);

    struct slice rest = buffer_slice(scratch), name, value;
    while (event_next_header(&rest, &name, &value)) {
        words = xrealloc(words, count + 2, sizeof *words);
        words[count++] = name;
        words[count++] = value;
    }
    *ret_count = count;
    return words;
}

char *entry_source(const json_t *config)
{
    struct buffer source = {0};
    buffer_printf(&source, "/redis/%lld/", (long long)json_int_at(config, "database", 0));
    percent_encode(slice_of(json_text_at(config, "topic", "")), &source);
    return buffer_take(&source);
}
