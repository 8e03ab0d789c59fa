#include "triggers/delivery/envelope.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/random.h"
#include "base/text.h"
#include "http/message.h"
#include "model/cloudevent.h"
#include "triggers/delivery/tailor.h"

enum { ID_BYTES = 16 };

static bool is_json_collection(struct slice body)
{
    size_t start = 0;
    while (start < body.length && strchr(" \t\r\n", body.data[start]))
        start++;
    if (start == body.length || (body.data[start] != '{' && body.data[start] != '['))
        return false;
    size_t flags = JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    AUTO_JSON json_t *value = json_loadb(body.data, body.length, flags, NULL);
    return value != NULL;
}

static struct slice guess_content_type(struct slice body)
{
    if (!text_is_utf8(body))
        return SLICE("application/octet-stream");
    return is_json_collection(body) ? SLICE("application/json")
                                    : SLICE("text/plain; charset=utf-8");
}

static void offer_attributes(struct event *event, const char *source, const char *type)
{
    event_offer_attribute(event, "specversion", SLICE("1.0"));
    event_offer_attribute(event, "source", slice_of(source));
    event_offer_attribute(event, "type", slice_of(type));
    if (!event_header(event, SLICE("ce-time")).data)
        event_offer_attribute(event, "time", slice_of(timestamp_of(clock_wall_ms()).text));
}

void envelope_complete(struct event *event, const char *namespace, const char *trigger,
                       const char *type)
{
    /* A malformed one goes on as it is, so that the router's refusal makes it a dead letter. */
    struct error ignored;
    cloudevent_unwrap(event, &ignored);

    if (!event->id)
        event->id = random_hex(ID_BYTES);
    AUTO_FREE char *source = xasprintf("/kaon/%s/%s", namespace, trigger);
    AUTO_FREE char *event_type = xasprintf("kaon.%s", type);
    offer_attributes(event, source, event_type);
    if (event->body.length && !event_header(event, SLICE("content-type")).data)
        event_add_header(event, SLICE("content-type"),
                         guess_content_type(buffer_slice(&event->body)));
}

static void append_encoded(struct buffer *head, struct slice name, struct slice value)
{
    buffer_append(head, name);
    buffer_append(head, SLICE(": "));
    event_encode_attribute(value, head);
    buffer_append(head, SLICE("\r\n"));
}

void envelope_address(const struct event *event, const struct addressee *to, struct buffer *head)
{
    buffer_printf(head, "%s /v1/namespaces/%s/functions/%s/invoke%s HTTP/1.1\r\n",
                  event->method ?: "POST", to->namespace, to->target, event->path ?: "");
    buffer_append(head, buffer_slice(&event->headers));
    if (event->id)
        append_encoded(head, SLICE("ce-id"), slice_of(event->id));
    if (event->topic)
        append_encoded(head, SLICE("kaon-topic"), slice_of(event->topic));
    if (event->key.length)
        append_encoded(head, SLICE("kaon-key"), buffer_slice(&event->key));
    if (to->trigger)
        http_append_header(head, SLICE("kaon-trigger"), slice_of(to->trigger));
    http_append_number_header(head, SLICE("kaon-attempt"), to->attempt);
    http_append_number_header(head, SLICE("kaon-lag"), to->lag);
}

static void append_entry(struct buffer *out, const struct event *event)
{
    /* It borrows all but its headers. */
    struct event entry = *event;
    entry.headers = (struct buffer){0};
    buffer_append(&entry.headers, buffer_slice(&event->headers));
    if (event->topic)
        event_offer_attribute(&entry, "topic", slice_of(event->topic));
    if (event->key.length)
        event_offer_attribute(&entry, "key", buffer_slice(&event->key));
    cloudevent_append(out, &entry);
    buffer_release(&entry.headers);
}

void envelope_pack_batch(const struct list *parcels, struct event *ret)
{
    buffer_append_byte(&ret->body, '[');
    FOR_EACH_PARCEL(parcel, parcels) {
        append_entry(&ret->body, &parcel->message.event);
        buffer_append_byte(&ret->body, parcel->place.next ? ',' : ']');
    }
    event_add_header(ret, SLICE("content-type"), SLICE(CLOUDEVENT_BATCH_MEDIA_TYPE));
}

int envelope_read_failures(const struct list *parcels, const struct call_result *result,
                           json_t **ret, struct error *err)
{
    if (result->truncated)
        return error_say(err, -EINVAL, "the reply to a batch is too large to be read");
    AUTO_JSON json_t *reply = NULL;
    struct error ignored;
    json_parse(buffer_slice(&result->response.body), &reply, &ignored);
    const json_t *failed = json_at(reply, "failed");
    if (failed && !json_is_null(failed) && !json_is_array(failed))
        return error_say(err, -EINVAL, "\"failed\" in the reply must be a list of event ids");

    AUTO_MAP struct map known = {0};
    FOR_EACH_PARCEL(parcel, parcels)
        map_put(&known, slice_of(parcel->message.event.id), parcel);

    AUTO_JSON json_t *ids = json_object();
    size_t i;
    json_t *id;
    json_array_foreach(failed, i, id) {
        if (!json_is_string(id) || !map_get(&known, slice_of(json_string_value(id))))
            return error_say(err, -EINVAL, "failed.%zu in the reply is no id of the batch", i);
        json_object_set_new(ids, json_string_value(id), json_true());
    }
    *ret = take_ptr(&ids);
    return 0;
}

static bool passes_to_reply(struct slice name)
{
    return !slice_equal(name, SLICE("date")) && !slice_starts_with(name, SLICE("kaon-"));
}

/* What lets whoever waits for an answer tie it to its question. */
static void carry_over(const struct event *cause, struct event *to)
{
    static const char *const names[] = {"traceparent", "tracestate", "correlation-id"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        struct slice name = slice_of(names[i]);
        struct slice value = event_header(cause, name);
        if (value.data && !event_header(to, name).data)
            event_add_header(to, name, value);
    }
    buffer_append(&to->key, buffer_slice(&cause->key));
}

/* The id is the same if the cause is delivered again, so that a reader can drop the repeat. */
static void describe(struct event *event, const struct event *cause, const char *namespace,
                     const char *trigger, const char *target, const char *what)
{
    int function_length = (int)strcspn(target, "@");
    AUTO_FREE char *id =
        xasprintf("%s/%s/%.*s/%s", cause->id, trigger, function_length, target, what);
    AUTO_FREE char *source = xasprintf("/kaon/%s/%s", namespace, trigger);
    AUTO_FREE char *type = xasprintf("kaon.%s", what);
    event_offer_attribute(event, "id", slice_of(id));
    event_offer_attribute(event, "causationid", slice_of(cause->id));
    offer_attributes(event, source, type);
    carry_over(cause, event);
}

void envelope_pack_reply(const struct event *cause, const struct addressee *from,
                         const struct event *response, struct event *ret)
{
    struct slice rest = buffer_slice(&response->headers), name, value;
    while (event_next_header(&rest, &name, &value))
        if (passes_to_reply(name))
            event_add_header(ret, name, value);
    buffer_append(&ret->body, buffer_slice(&response->body));

    struct error ignored;
    cloudevent_unwrap(ret, &ignored);
    describe(ret, cause, from->namespace, from->trigger, from->target, "reply");
}

json_t *envelope_outcome(const char *target, int64_t attempts, const char *error,
                         const struct call_result *result)
{
    json_t *outcome = json_pack("{ss sI}", "function", target, "attempts", (json_int_t)attempts);
    if (error)
        json_object_set_new(outcome, "error", json_text(slice_of(error)));
    if (!result || !result->status)
        return outcome;

    struct slice body = buffer_slice(&result->response.body);
    bool truncated = result->truncated || body.length > CALL_KEPT_OF_A_FAILURE;
    body.length = MIN(body.length, (size_t)CALL_KEPT_OF_A_FAILURE);
    json_t *response = json_pack("{si so sb}", "status", result->status, "headers",
                                 event_headers_to_json(&result->response), "truncated", truncated);
    event_set_bytes(response, "body", body);
    json_object_set_new(outcome, "response", response);
    return outcome;
}

static void pack_record(const struct event *cause, const char *namespace, const char *trigger,
                        const json_t *outcome, struct event *ret)
{
    AUTO_JSON json_t *record =
        json_pack("{ss ss ss so}", "time", timestamp_of(clock_wall_ms()).text, "namespace",
                  namespace, "trigger", trigger, "event", event_to_json(cause));
    json_object_update(record, (json_t *)outcome);
    json_append(&ret->body, record);
    event_add_header(ret, SLICE("content-type"), SLICE("application/json"));
}

void envelope_pack_dead_letter(const struct event *cause, const char *namespace,
                               const char *trigger, const json_t *outcome, const json_t *format,
                               struct event *ret)
{
    if (format)
        tailor_dead_letter(cause, outcome, format, ret);
    else
        pack_record(cause, namespace, trigger, outcome, ret);
    describe(ret, cause, namespace, trigger, json_text_at(outcome, "function", ""), "dead-letter");
}
