#include "model/cloudevent.h"

#include "base/encoding.h"
#include "base/text.h"
#include "http/message.h"
#include "http/percent.h"

#define ATTRIBUTE_PREFIX "ce-"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPEC_VERSION "1.0"

/* Takes all of JSON. Such a value only vouches for its text, which is what gets passed on. */
#define ANY_JSON (JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

/* Attributes become headers, and must leave room in a request's head for the others. */
enum { MOST_ATTRIBUTES = 48, MOST_ATTRIBUTE_BYTES = 16 * KIB };

static struct slice media_type_of(struct slice content_type)
{
    return slice_trim(slice_split(&content_type, ';'));
}

static bool ends_with(struct slice text, struct slice suffix)
{
    return text.length >= suffix.length &&
           slice_equal_nocase(slice_skip(text, text.length - suffix.length), suffix);
}

/* An event that names no type holds JSON. */
static bool is_json_type(struct slice content_type)
{
    struct slice type = media_type_of(content_type);
    return !type.length || ends_with(type, SLICE("/json")) || ends_with(type, SLICE("+json"));
}

static bool is_text_type(struct slice content_type)
{
    struct slice type = media_type_of(content_type), subtype = type;
    return slice_equal_nocase(slice_split(&subtype, '/'), SLICE("text")) ||
           ends_with(type, SLICE("/xml")) || ends_with(type, SLICE("+xml"));
}

bool cloudevent_is_structured(struct slice content_type)
{
    return slice_equal_nocase(media_type_of(content_type), SLICE(CLOUDEVENT_MEDIA_TYPE));
}

static struct slice text_of(const json_t *string)
{
    return (struct slice){json_string_value(string), json_string_length(string)};
}

/* A structured event, taken apart. */
struct envelope {
    json_t *attributes; /* each as a string, by lower-case name */
    size_t attribute_bytes;
    json_t *data, *data_base64;
    struct slice data_text; /* data as it was written */
};

static void envelope_release(struct envelope *envelope)
{
    json_decref(envelope->attributes);
    json_decref(envelope->data);
    json_decref(envelope->data_base64);
}

static void skip_space(struct slice *rest)
{
    while (rest->length && rest->data[0] && strchr(" \t\r\n", rest->data[0]))
        *rest = slice_skip(*rest, 1);
}

static bool take_mark(struct slice *rest, char mark)
{
    skip_space(rest);
    if (!rest->length || rest->data[0] != mark)
        return false;
    *rest = slice_skip(*rest, 1);
    return true;
}

/* The JSON value that *rest starts with, and the text of it. NULL if there is none. */
static json_t *take_value(struct slice *rest, struct slice *ret_text)
{
    skip_space(rest);
    json_error_t end;
    json_t *value = json_loadb(rest->data, rest->length, ANY_JSON | JSON_DISABLE_EOF_CHECK, &end);
    if (!value)
        return NULL;
    *ret_text = (struct slice){rest->data, (size_t)end.position};
    *rest = slice_skip(*rest, ret_text->length);
    return value;
}

static int add_attribute(struct envelope *envelope, struct slice name, struct slice text,
                         struct error *err)
{
    if (!http_is_token(name))
        return error_say(err, -EINVAL, "an attribute's name must be made of letters and digits");
    AUTO_BUFFER struct buffer lower = {0}, encoded = {0};
    for (size_t i = 0; i < name.length; i++)
        buffer_append_byte(&lower, http_lower(name.data[i]));
    const char *key = buffer_string(&lower);
    if (json_object_get(envelope->attributes, key))
        return error_say(err, -EINVAL, "%.64s is given twice", key);
    if (!text_is_utf8(text))
        return error_say(err, -EINVAL, "%.64s must not hold a NUL", key);

    event_encode_attribute(text, &encoded);
    envelope->attribute_bytes += name.length + encoded.length;
    if (json_object_size(envelope->attributes) == MOST_ATTRIBUTES ||
        envelope->attribute_bytes > MOST_ATTRIBUTE_BYTES)
        return error_say(err, -EINVAL, "it may have %d attributes at most, of %d bytes together",
                         MOST_ATTRIBUTES, MOST_ATTRIBUTE_BYTES);
    json_object_set_new(envelope->attributes, key, json_text(text));
    return 0;
}

static int add_member(struct envelope *envelope, struct slice name, json_t *value,
                      struct slice text, struct error *err)
{
    bool is_data = slice_equal(name, SLICE("data"));
    if (json_is_null(value) && !is_data)
        return 0;
    if (!is_data && !slice_equal(name, SLICE("data_base64")))
        return add_attribute(envelope, name, json_is_string(value) ? text_of(value) : text, err);

    json_t **place = is_data ? &envelope->data : &envelope->data_base64;
    if (*place)
        return error_say(err, -EINVAL, "%.*s is given twice", SLICE_ARGS(name));
    *place = json_incref(value);
    if (is_data)
        envelope->data_text = text;
    return 0;
}

static int say_malformed(struct slice body, struct slice rest, struct error *err)
{
    return error_say(err, -EINVAL, "invalid JSON after byte %zu", body.length - rest.length);
}

/* Jansson reads each member, but not the whole, as it would not say where the data lies. */
static int read_envelope(struct slice body, struct envelope *envelope, struct error *err)
{
    struct slice rest = body;
    if (slice_starts_with(rest, SLICE(BYTE_ORDER_MARK)))
        rest = slice_skip(rest, strlen(BYTE_ORDER_MARK));
    if (!take_mark(&rest, '{'))
        return error_say(err, -EINVAL, "it must be a JSON object");

    for (bool first = true; !take_mark(&rest, '}'); first = false) {
        struct slice text;
        AUTO_JSON json_t *name = first || take_mark(&rest, ',') ? take_value(&rest, &text) : NULL;
        if (!json_is_string(name) || !take_mark(&rest, ':'))
            return say_malformed(body, rest, err);
        AUTO_JSON json_t *value = take_value(&rest, &text);
        if (!value)
            return say_malformed(body, rest, err);
        int r = add_member(envelope, text_of(name), value, text, err);
        if (r < 0)
            return r;
    }
    skip_space(&rest);
    return rest.length ? say_malformed(body, rest, err) : 0;
}

static int check_required(const json_t *attributes, struct error *err)
{
    static const char *const required[] = {"specversion", "id", "source", "type"};
    for (size_t i = 0; i < ARRAY_LEN(required); i++)
        if (!*json_text_at(attributes, required[i], ""))
            return error_say(err, -EINVAL, "%s is required", required[i]);
    if (!text_equal(json_text_at(attributes, "specversion", ""), SPEC_VERSION))
        return error_say(err, -EINVAL, "specversion must be " SPEC_VERSION);
    return 0;
}

static int read_data(struct envelope *envelope, struct buffer *out, struct error *err)
{
    const json_t *data = envelope->data, *encoded = envelope->data_base64;
    if (encoded && data && !json_is_null(data))
        return error_say(err, -EINVAL, "it may have data or data_base64, but not both");
    if (encoded && (!json_is_string(encoded) || base64_decode(text_of(encoded), out) < 0))
        return error_say(err, -EINVAL, "data_base64 must be base64");
    if (encoded || !data)
        return 0;

    const char *type = json_text_at(envelope->attributes, "datacontenttype", "");
    if (!*type)
        json_object_set_new(envelope->attributes, "datacontenttype",
                            json_string("application/json"));
    else if (!is_json_type(slice_of(type)) && (json_is_string(data) || json_is_null(data)))
        envelope->data_text = text_of(data);
    buffer_append(out, envelope->data_text);
    return 0;
}

/* What the envelope says replaces what the headers said. */
static void set_attributes(struct event *event, json_t *attributes)
{
    event_remove_header(event, SLICE("content-type"));
    replace_string(&event->id, NULL);

    const char *name;
    json_t *value;
    json_object_foreach(attributes, name, value) {
        AUTO_FREE char *header = xasprintf(ATTRIBUTE_PREFIX "%s", name);
        if (event_header(event, slice_of(header)).data)
            event_remove_header(event, slice_of(header));
        if (text_equal(name, "datacontenttype"))
            event_add_header(event, SLICE("content-type"), text_of(value));
        else
            event_offer_attribute(event, name, text_of(value));
    }
}

int cloudevent_unwrap(struct event *event, struct error *err)
{
    if (!cloudevent_is_structured(event_header(event, SLICE("content-type"))))
        return 0;

    CLEANUP(envelope_release) struct envelope envelope = {.attributes = json_object()};
    AUTO_BUFFER struct buffer data = {0};
    int r = read_envelope(buffer_slice(&event->body), &envelope, err);
    if (r == 0)
        r = check_required(envelope.attributes, err);
    if (r == 0)
        r = read_data(&envelope, &data, err);
    if (r < 0)
        return error_wrap(err, r, "malformed CloudEvent");

    set_attributes(event, envelope.attributes);
    struct buffer structured = event->body;
    event->body = data;
    data = structured;
    return 0;
}

static void offer_member(json_t *envelope, struct slice name, struct slice text)
{
    if (!json_object_getn(envelope, name.data, name.length))
        json_object_setn_new(envelope, name.data, name.length, json_text(text));
}

static json_t *wrap_attributes(const struct event *event)
{
    json_t *envelope = json_pack("{ss}", "specversion", SPEC_VERSION);
    if (event->id)
        offer_member(envelope, SLICE("id"), slice_of(event->id));
    struct slice content_type = event_header(event, SLICE("content-type"));
    if (content_type.length)
        offer_member(envelope, SLICE("datacontenttype"), content_type);

    struct slice rest = buffer_slice(&event->headers), name, value;
    while (event_next_header(&rest, &name, &value)) {
        if (!slice_starts_with(name, SLICE(ATTRIBUTE_PREFIX)))
            continue;
        AUTO_BUFFER struct buffer decoded = {0};
        offer_member(envelope, slice_skip(name, strlen(ATTRIBUTE_PREFIX)),
                     percent_decode(value, &decoded) == 0 ? buffer_slice(&decoded) : value);
    }
    /* No header may pose as the data. */
    json_object_del(envelope, "data");
    json_object_del(envelope, "data_base64");
    return envelope;
}

static bool is_json(struct slice text)
{
    AUTO_JSON json_t *value =
        text.length ? json_loadb(text.data, text.length, ANY_JSON, NULL) : NULL;
    return value != NULL;
}

void cloudevent_append(struct buffer *out, const struct event *event)
{
    struct slice type = event_header(event, SLICE("content-type"));
    struct slice body = buffer_slice(&event->body);
    AUTO_JSON json_t *envelope = wrap_attributes(event);
    if (is_json_type(type) && is_json(body)) {
        json_append(out, envelope);
        out->length -= strlen("}");
        buffer_append(out, SLICE(",\"data\":"));
        buffer_append(out, body);
        buffer_append_byte(out, '}');
        return;
    }

    if (body.length && is_text_type(type) && !is_json_type(type) && text_is_utf8(body)) {
        json_object_set_new(envelope, "data", json_text(body));
    } else if (body.length) {
        AUTO_FREE char *encoded = base64_encode(body);
        json_object_set_new(envelope, "data_base64", json_string_nocheck(encoded));
    }
    json_append(out, envelope);
}
