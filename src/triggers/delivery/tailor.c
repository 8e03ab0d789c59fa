#include "triggers/delivery/tailor.h"

#include "http/message.h"
#include "model/placeholders.h"

struct failure {
    const struct event *cause;
    const json_t *outcome;
};

static json_t *text_or_null(struct slice text)
{
    return text.data ? json_text(text) : NULL;
}

static json_t *look_up_in_event(struct slice name, const void *arg)
{
    const struct event *event = arg;
    AUTO_BUFFER struct buffer lower = {0};
    http_append_lower(&lower, name);
    name = buffer_slice(&lower);

    if (slice_equal(name, SLICE("topic")))
        return event->topic ? json_text(slice_of(event->topic)) : NULL;
    if (slice_equal(name, SLICE("ce-id")))
        return event->id ? json_text(slice_of(event->id)) : NULL;
    return text_or_null(event_header(event, name));
}

/* Each replaces any of its name. One that comes out empty only removes. */
static void set_headers(struct event *event, const json_t *headers, placeholder_fn *look_up,
                        const void *arg)
{
    const char *name;
    json_t *written;
    json_object_foreach((json_t *)headers, name, written) {
        AUTO_BUFFER struct buffer lower = {0}, value = {0};
        http_append_lower(&lower, slice_of(name));
        placeholders_fill(json_string_value(written), look_up, arg, &value);
        event_remove_header(event, buffer_slice(&lower));
        if (value.length)
            event_add_header(event, buffer_slice(&lower), buffer_slice(&value));
    }
}

static bool is_json_object(struct slice body)
{
    size_t flags = JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    AUTO_JSON json_t *value = json_loadb(body.data, body.length, flags, NULL);
    return json_is_object(value);
}

struct event tailor_request(const struct event *event, const json_t *request)
{
    struct event tailored = *event;
    tailored.method = (char *)json_text_at(request, "method", event->method);
    tailored.path = (char *)json_text_at(request, "path", event->path);
    tailored.headers = (struct buffer){0};
    buffer_append(&tailored.headers, buffer_slice(&event->headers));
    set_headers(&tailored, json_at(request, "headers"), look_up_in_event, event);
    if (json_at(request, "objectHeaders") && is_json_object(buffer_slice(&event->body)))
        set_headers(&tailored, json_at(request, "objectHeaders"), look_up_in_event, event);
    return tailored;
}

/* Of repeated ones, the first. */
static json_t *headers_by_name(const struct event *event)
{
    json_t *headers = json_object();
    struct slice rest = buffer_slice(&event->headers), name, value;
    while (event_next_header(&rest, &name, &value))
        if (!json_object_getn(headers, name.data, name.length))
            json_object_setn_new(headers, name.data, name.length, json_text(value));
    return headers;
}

static json_t *string_of_bytes(const struct buffer *bytes)
{
    return json_stringn_nocheck(bytes->data ?: "", bytes->length);
}

static json_t *response_body(const json_t *outcome)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct error ignored;
    event_get_bytes(json_at(outcome, "response"), "body", &bytes, &ignored);
    return string_of_bytes(&bytes);
}

static json_t *look_up_in_failure(struct slice name, const void *arg)
{
    const struct failure *failure = arg;
    if (slice_equal(name, SLICE("status")))
        return json_integer(json_int_at(failure->outcome, "response.status", 0));
    if (slice_equal(name, SLICE("response")))
        return response_body(failure->outcome);
    if (slice_equal(name, SLICE("body")))
        return string_of_bytes(&failure->cause->body);
    if (slice_equal(name, SLICE("headers")))
        return headers_by_name(failure->cause);
    if (slice_equal(name, SLICE("topic")))
        return look_up_in_event(name, failure->cause);
    return json_incref(json_object_getn(failure->outcome, name.data, name.length));
}

/* A broker's names are case-sensitive. Those that we read ourselves must stay in lower case. */
static void spell_as_written(struct event *event, const json_t *headers)
{
    struct slice rest = buffer_slice(&event->headers), name, value;
    while (event_next_header(&rest, &name, &value)) {
        if (slice_equal(name, SLICE("content-type")) || slice_starts_with(name, SLICE("ce-")))
            continue;
        const char *written;
        json_t *unused;
        json_object_foreach((json_t *)headers, written, unused)
            if (slice_equal_nocase(name, slice_of(written)))
                memcpy((char *)name.data, written, name.length);
    }
}

void tailor_dead_letter(const struct event *cause, const json_t *outcome, const json_t *format,
                        struct event *ret)
{
    struct failure failure = {cause, outcome};
    placeholders_fill(json_text_at(format, "body", ""), look_up_in_failure, &failure, &ret->body);
    set_headers(ret, json_at(format, "headers"), look_up_in_failure, &failure);
    spell_as_written(ret, json_at(format, "headers"));
}
