#include "native/lambda/events.h"

#include <time.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"

bool events_is_direct(const struct kaon_event *event, const struct kaon_context *context)
{
    if (event_find(event->headers, "kaon-attempt"))
        return true;
    const char *type = event_find(event->headers, "content-type") ?: "";
    return !context->trigger && text_equal(event->method, "POST") && text_equal(event->path, "/") &&
           !*event->query_string && slice_starts_with(slice_of(type), SLICE("application/json"));
}

bool events_is_json(struct slice text)
{
    size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    AUTO_JSON json_t *value = text.length ? json_loadb(text.data, text.length, flags, NULL) : NULL;
    return value != NULL;
}

/* Empties body as soon as it can, since a large one would otherwise be in memory three times. */
static json_t *take_as_string(struct buffer *body, bool is_text)
{
    AUTO_BUFFER struct buffer taken = *body;
    *body = (struct buffer){0};
    if (is_text)
        return json_text(buffer_slice(&taken));
    AUTO_FREE char *encoded = base64_encode(buffer_slice(&taken));
    buffer_release(&taken);
    return json_string_nocheck(encoded);
}

static json_t *string_of(const char *text)
{
    return json_text(slice_of(text));
}

static json_t *describe_tick(const struct kaon_event *event, const struct kaon_context *context,
                             const struct identity *identity)
{
    AUTO_FREE char *second = xasprintf("%.19sZ", event->time);
    AUTO_FREE char *rule = xasprintf("arn:aws:events:%s:" IDENTITY_ACCOUNT ":rule/%s",
                                     identity->region, context->trigger ?: "");
    json_t *tick = json_pack("{ss ss ss ss s{}}", "version", "0", "detail-type", "Scheduled Event",
                             "source", "aws.events", "account", IDENTITY_ACCOUNT, "detail");
    json_object_set_new(tick, "id", string_of(event->id));
    json_object_set_new(tick, "time", string_of(second));
    json_object_set_new(tick, "region", string_of(identity->region));
    json_object_set_new(tick, "resources", json_pack("[o]", string_of(rule)));
    return tick;
}

void events_make_direct(const struct kaon_event *event, const struct kaon_context *context,
                        const struct identity *identity, struct buffer *body)
{
    if (events_is_json(buffer_slice(body)))
        return;
    AUTO_JSON json_t *value = NULL;
    if (body->length)
        value = take_as_string(body, text_is_utf8(buffer_slice(body)));
    else if (text_equal(event->type, "kaon.cron"))
        value = describe_tick(event, context, identity);
    else
        value = json_object();
    json_append(body, value);
}

/* Values gather in a list for each name, so that many repeats cost no more than many names. */
static void gather(json_t *lists, const struct kaon_field *field)
{
    AUTO_JSON json_t *key = string_of(field->name);
    const char *name = json_string_value(key);
    if (!json_object_get(lists, name))
        json_object_set_new(lists, name, json_array());
    json_array_append_new(json_object_get(lists, name), string_of(field->value));
}

static json_t *join_with_commas(const json_t *list)
{
    AUTO_BUFFER struct buffer joined = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        buffer_printf(&joined, "%s%s", i ? "," : "", json_string_value(json_array_get(list, i)));
    return json_text(buffer_slice(&joined));
}

static json_t *join_fields(struct kaon_fields fields, bool (*is_left_out)(const char *name))
{
    json_t *object = json_object(), *list;
    for (size_t i = 0; i < fields.count; i++)
        if (!is_left_out || !is_left_out(fields.items[i].name))
            gather(object, &fields.items[i]);
    const char *name;
    json_object_foreach(object, name, list)
        json_object_set_new(object, name, join_with_commas(list));
    return object;
}

static bool is_header_left_out(const char *name)
{
    return event_is_own_header(name) || text_equal(name, "cookie") ||
           text_equal(name, "transfer-encoding");
}

static json_t *list_cookies(struct kaon_fields headers)
{
    json_t *cookies = json_array();
    for (size_t i = 0; i < headers.count; i++) {
        if (!text_equal(headers.items[i].name, "cookie"))
            continue;
        for (struct slice rest = slice_of(headers.items[i].value); rest.length;) {
            struct slice cookie = slice_trim(slice_split(&rest, ';'));
            if (cookie.length)
                json_array_append_new(cookies, json_text(cookie));
        }
    }
    return cookies;
}

/* Takes the reference to collection. */
static void set_unless_empty(json_t *object, const char *name, json_t *collection)
{
    if (json_array_size(collection) || json_object_size(collection))
        json_object_set(object, name, collection);
    json_decref(collection);
}

static bool is_type_of_text(const char *content_type)
{
    static const char *const endings[] = {"json", "xml", "javascript", "yaml"};
    struct slice rest = slice_of(content_type);
    struct slice type = slice_trim(slice_split(&rest, ';'));
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        struct slice ending = slice_of(endings[i]);
        if (slice_equal_nocase(slice_skip(type, type.length - ending.length), ending))
            return true;
    }
    return !type.length || slice_equal_nocase(slice_split(&type, '/'), SLICE("text"));
}

static json_t *describe_http(const struct kaon_event *event, struct arena *arena)
{
    struct slice senders = slice_of(event_find(event->headers, "x-forwarded-for") ?: "127.0.0.1");
    json_t *http = json_pack("{ss ss}", "method", event->method, "protocol", "HTTP/1.1");
    json_object_set_new(http, "path", string_of(event_decode(arena, slice_of(event->path))));
    json_object_set_new(http, "sourceIp", json_text(slice_trim(slice_split(&senders, ','))));
    json_object_set_new(http, "userAgent",
                        string_of(event_find(event->headers, "user-agent") ?: ""));
    return http;
}

static json_t *describe_context(const struct kaon_event *event, const struct kaon_context *context,
                                struct arena *arena)
{
    int64_t now_ms = clock_wall_ms();
    char now[32];
    strftime(now, sizeof now, "%d/%b/%Y:%H:%M:%S +0000",
             gmtime_r(&(time_t){now_ms / SECOND_MS}, &(struct tm){0}));
    const char *host = event_find(event->headers, "host") ?: "";
    const char *route = event_find(event->headers, "kaon-route") ?: event->path;
    const char *key =
        context->trigger ? arena_printf(arena, "%s %s", event->method, route) : "$default";

    json_t *about = json_pack("{ss ss ss ss sI}", "accountId", IDENTITY_ACCOUNT, "apiId", "kaon",
                              "stage", "$default", "time", now, "timeEpoch", (json_int_t)now_ms);
    json_object_set_new(about, "domainName", string_of(host));
    json_object_set_new(about, "domainPrefix",
                        json_text((struct slice){host, strcspn(host, ".:")}));
    json_object_set_new(about, "requestId", string_of(context->request_id));
    json_object_set_new(about, "routeKey", string_of(key));
    json_object_set_new(about, "http", describe_http(event, arena));
    return about;
}

void events_make_gateway(const struct kaon_event *event, const struct kaon_context *context,
                         struct arena *arena, struct buffer *body)
{
    json_t *about = describe_context(event, context, arena);
    AUTO_JSON json_t *whole =
        json_pack("{ss sO}", "version", "2.0", "routeKey", json_at(about, "routeKey"));
    json_object_set_new(whole, "rawPath", string_of(event->path));
    json_object_set_new(whole, "rawQueryString", string_of(event->query_string));
    set_unless_empty(whole, "cookies", list_cookies(event->headers));
    json_object_set_new(whole, "headers", join_fields(event->headers, is_header_left_out));
    set_unless_empty(whole, "queryStringParameters", join_fields(event->query, NULL));
    set_unless_empty(whole, "pathParameters", join_fields(event->params, NULL));
    json_object_set_new(whole, "requestContext", about);

    const char *type = event_find(event->headers, "content-type") ?: "";
    bool is_text = !body->length || (is_type_of_text(type) && text_is_utf8(buffer_slice(body)));
    if (body->length)
        json_object_set_new(whole, "body", take_as_string(body, is_text));
    json_object_set_new(whole, "isBase64Encoded", json_boolean(!is_text));
    json_append(body, whole);
}

const char *events_trace_id(const struct kaon_event *event, const struct kaon_context *context,
                            struct arena *arena)
{
    const char *id = context->request_id;
    return event_find(event->headers, "x-amzn-trace-id")
               ?: arena_printf(arena, "Root=1-%.8s-%s;Sampled=0", id, id + strnlen(id, 8));
}
