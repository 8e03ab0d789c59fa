#include "model/event.h"

#include "base/encoding.h"
#include "base/text.h"
#include "http/message.h"
#include "http/percent.h"

#define ATTRIBUTE_PREFIX "ce-"
#define RENAMED_PREFIX "x-message-"

/* JSON's escapes can make text six times as long, and too long for the queue to take. */
#define LONGEST_TEXT_BODY ((size_t)(8 * MIB))

static bool is_reserved(struct slice name)
{
    static const char *const reserved[] = {
        "authorization",
        "connection",
        "content-length",
        "expect",
        "host",
        "keep-alive",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
        "proxy-connection",
    };
    for (size_t i = 0; i < ARRAY_LEN(reserved); i++)
        if (slice_equal(name, slice_of(reserved[i])))
            return true;
    return slice_starts_with(name, SLICE("kaon-")) || slice_starts_with(name, SLICE("kaon_"));
}

static bool is_printable(struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if ((byte < ' ' && byte != '\t') || byte == 0x7f)
            return false;
    }
    return text_is_utf8(text);
}

static void set_id(struct event *event, struct slice text)
{
    AUTO_BUFFER struct buffer id = {0};
    text_append_utf8(&id, text);
    if (id.length)
        replace_string(&event->id, buffer_string(&id));
}

bool event_may_have_header(struct slice name)
{
    AUTO_BUFFER struct buffer lower = {0};
    http_append_lower(&lower, name);
    return http_is_token(name) && !is_reserved(buffer_slice(&lower)) &&
           !slice_equal(buffer_slice(&lower), SLICE(ATTRIBUTE_PREFIX "id"));
}

void event_add_header(struct event *event, struct slice name, struct slice value)
{
    AUTO_BUFFER struct buffer lower = {0};
    http_append_lower(&lower, name);
    name = buffer_slice(&lower);

    if (slice_equal(name, SLICE(ATTRIBUTE_PREFIX "id"))) {
        AUTO_BUFFER struct buffer decoded = {0};
        set_id(event, percent_decode(value, &decoded) == 0 ? buffer_slice(&decoded) : value);
        return;
    }

    struct buffer *out = &event->headers;
    if (http_is_token(name) && !is_reserved(name)) {
        buffer_append(out, name);
    } else {
        AUTO_BUFFER struct buffer encoded = {0};
        percent_encode(name, &encoded);
        buffer_append(out, SLICE(RENAMED_PREFIX));
        http_append_lower(out, buffer_slice(&encoded));
    }
    buffer_append(out, SLICE(": "));
    if (is_printable(value))
        buffer_append(out, value);
    else
        percent_encode(value, out);
    buffer_append(out, SLICE("\r\n"));
}

/* CloudEvents escapes no more than it must, and some of its readers never unescape. */
void event_encode_attribute(struct slice text, struct buffer *out)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte > ' ' && byte < 0x7f && byte != '"' && byte != '%')
            buffer_append_byte(out, (char)byte);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

void event_offer_attribute(struct event *event, const char *name, struct slice value)
{
    if (text_equal(name, "id")) {
        if (!event->id)
            set_id(event, value);
        return;
    }

    AUTO_BUFFER struct buffer header = {0};
    buffer_append(&header, SLICE(ATTRIBUTE_PREFIX));
    buffer_append(&header, slice_of(name));
    if (event_header(event, buffer_slice(&header)).data)
        return;
    AUTO_BUFFER struct buffer encoded = {0};
    event_encode_attribute(value, &encoded);
    event_add_header(event, buffer_slice(&header), buffer_slice(&encoded));
}

bool event_next_header(struct slice *rest, struct slice *ret_name, struct slice *ret_value)
{
    if (!rest->length)
        return false;
    struct slice line = slice_split(rest, '\n');
    line.length -= strlen("\r");
    *ret_name = slice_split(&line, ':');
    *ret_value = slice_skip(line, strlen(" "));
    return true;
}

struct slice event_header(const struct event *event, struct slice wanted)
{
    struct slice rest = buffer_slice(&event->headers), name, value;
    while (event_next_header(&rest, &name, &value))
        if (slice_equal(name, wanted))
            return value;
    return (struct slice){0};
}

void event_remove_header(struct event *event, struct slice unwanted)
{
    AUTO_BUFFER struct buffer old = event->headers;
    event->headers = (struct buffer){0};
    struct slice rest = buffer_slice(&old), name, value;
    while (event_next_header(&rest, &name, &value))
        if (!slice_equal(name, unwanted))
            http_append_header(&event->headers, name, value);
}

size_t event_size(const struct event *event)
{
    return sizeof *event + event->key.length + event->headers.length + event->body.length;
}

static void set_base64(json_t *document, const char *field, struct slice bytes)
{
    AUTO_FREE char *name = xasprintf("%sBase64", field);
    AUTO_FREE char *encoded = base64_encode(bytes);
    json_object_set_new(document, name, json_string_nocheck(encoded));
}

void event_set_bytes(json_t *document, const char *field, struct slice bytes)
{
    if (text_is_utf8(bytes)) {
        json_object_set_new(document, field, json_stringn_nocheck(bytes.data ?: "", bytes.length));
        return;
    }
    set_base64(document, field, bytes);
}

static struct slice text_of(const json_t *string)
{
    return (struct slice){json_string_value(string), json_string_length(string)};
}

int event_get_bytes(const json_t *document, const char *field, struct buffer *out,
                    struct error *err)
{
    const json_t *text = json_object_get(document, field);
    if (text && !json_is_string(text))
        return error_say(err, -EINVAL, "%s must be text", field);
    if (text) {
        buffer_append(out, text_of(text));
        return 0;
    }

    AUTO_FREE char *name = xasprintf("%sBase64", field);
    const json_t *encoded = json_object_get(document, name);
    if (encoded && (!json_is_string(encoded) || base64_decode(text_of(encoded), out) < 0))
        return error_say(err, -EINVAL, "%s must be base64", name);
    return 0;
}

json_t *event_headers_to_json(const struct event *event)
{
    json_t *headers = json_array();
    struct slice rest = buffer_slice(&event->headers), name, value;
    while (event_next_header(&rest, &name, &value))
        json_array_append_new(headers, json_pack("[oo]", json_text(name), json_text(value)));
    return headers;
}

static void set_text(json_t *document, const char *field, const char *text)
{
    if (text)
        json_object_set_new(document, field, json_text(slice_of(text)));
}

json_t *event_to_json(const struct event *event)
{
    json_t *document = json_object();
    set_text(document, "id", event->id);
    set_text(document, "topic", event->topic);
    if (event->key.length)
        event_set_bytes(document, "key", buffer_slice(&event->key));
    set_text(document, "method", event->method);
    set_text(document, "path", event->path);
    json_object_set_new(document, "headers", event_headers_to_json(event));
    if (event->body.length > LONGEST_TEXT_BODY)
        set_base64(document, "body", buffer_slice(&event->body));
    else
        event_set_bytes(document, "body", buffer_slice(&event->body));
    return document;
}

static int read_headers(const json_t *headers, struct event *event, struct error *err)
{
    if (headers && !json_is_array(headers))
        return error_say(err, -EINVAL, "headers must be a list of [NAME, VALUE]");
    size_t i;
    json_t *pair;
    json_array_foreach(headers, i, pair) {
        const json_t *name = json_array_get(pair, 0), *value = json_array_get(pair, 1);
        if (!json_is_string(name) || !json_is_string(value))
            return error_say(err, -EINVAL, "headers.%zu must be [NAME, VALUE]", i);
        event_add_header(event, text_of(name), text_of(value));
    }
    return 0;
}

bool event_is_path(const char *text)
{
    for (const char *next = text; *next; next++)
        if ((unsigned char)*next <= ' ' || *next == 0x7f)
            return false;
    return text[0] == '/' || text[0] == '?';
}

int event_from_json(const json_t *document, struct event *ret, struct error *err)
{
    if (!json_is_object(document))
        return error_say(err, -EINVAL, "an event must be a JSON object");

    AUTO_EVENT struct event event = {0};
    replace_string(&event.id, json_text_at(document, "id", NULL));
    replace_string(&event.topic, json_text_at(document, "topic", NULL));
    replace_string(&event.method, json_text_at(document, "method", NULL));
    replace_string(&event.path, json_text_at(document, "path", NULL));
    if (event.method && !http_is_method(slice_of(event.method)))
        return error_say(err, -EINVAL, "method must be an HTTP method");
    if (event.path && !event_is_path(event.path))
        return error_say(err, -EINVAL, "path must start with / and hold no spaces");

    int r = read_headers(json_object_get(document, "headers"), &event, err);
    if (r == 0)
        r = event_get_bytes(document, "key", &event.key, err);
    if (r == 0)
        r = event_get_bytes(document, "body", &event.body, err);
    if (r < 0)
        return r;
    *ret = event;
    event = (struct event){0};
    return 0;
}

void event_release(struct event *event)
{
    free(event->id);
    free(event->topic);
    free(event->method);
    free(event->path);
    buffer_release(&event->key);
    buffer_release(&event->headers);
    buffer_release(&event->body);
    *event = (struct event){0};
}
