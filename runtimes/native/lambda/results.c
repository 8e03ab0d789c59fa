#include "native/lambda/results.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "base/text.h"
#include "native/lambda/events.h"

enum { LONGEST_ERROR = 16 * KIB };

#define JSON_TYPE "application/json"
#define END_OF_PRELUDE SLICE("\0\0\0\0\0\0\0\0")

/* NULL unless text is a JSON object. */
static json_t *parse_object(struct slice text)
{
    json_t *value = NULL;
    struct error err;
    if (json_parse_leniently(text, &value, &err) == 0 && json_is_object(value))
        return value;
    json_decref(value);
    return NULL;
}

/* Go writes null for what a function leaves out. */
static json_t *field_of(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

/* A string's own text, and the JSON of any other value. */
static void append_text(struct buffer *out, const json_t *value)
{
    if (json_is_string(value))
        buffer_append(out, (struct slice){json_string_value(value), json_string_length(value)});
    else if (value)
        json_append(out, value);
}

static int take_status(const json_t *result, struct reply *reply, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    const json_t *value = json_object_get(result, "statusCode");
    append_text(&text, value);
    int64_t status = 200;
    if (value && text_parse_number(buffer_slice(&text), &status) < 0)
        return error_say(err, -EINVAL, "statusCode must be a number, not %s", buffer_string(&text));
    int r = reply_set_status(reply, status, err);
    return r < 0 ? error_wrap(err, r, "statusCode") : 0;
}

static int add_header(struct reply *reply, const char *name, const json_t *value, struct error *err)
{
    if (json_is_null(value))
        return 0;
    AUTO_BUFFER struct buffer text = {0};
    append_text(&text, value);
    return reply_add_header(reply, slice_of(name), buffer_slice(&text), err);
}

static int add_each(struct reply *reply, const char *name, const json_t *values, struct error *err)
{
    if (!json_is_array(values))
        return error_say(err, -EINVAL, "the values of %s must be a list", name);
    int r = 0;
    for (size_t i = 0; r == 0 && i < json_array_size(values); i++)
        r = add_header(reply, name, json_array_get(values, i), err);
    return r;
}

static int take_headers(const json_t *result, const char *field, typeof(add_header) *add,
                        struct reply *reply, struct error *err)
{
    json_t *headers = field_of(result, field), *value;
    if (headers && !json_is_object(headers))
        return error_say(err, -EINVAL, "%s must be an object", field);
    const char *name;
    json_object_foreach(headers, name, value) {
        int r = add(reply, name, value, err);
        if (r < 0)
            return error_wrap(err, r, "%s", field);
    }
    return 0;
}

static int take_head(const json_t *result, struct reply *reply, struct error *err)
{
    int r = take_status(result, reply, err);
    if (r == 0)
        r = take_headers(result, "headers", add_header, reply, err);
    if (r == 0)
        r = take_headers(result, "multiValueHeaders", add_each, reply, err);
    const json_t *cookies = field_of(result, "cookies");
    if (r < 0 || !cookies)
        return r;
    r = add_each(reply, "set-cookie", cookies, err);
    return r < 0 ? error_wrap(err, r, "cookies") : 0;
}

static int take_body(const json_t *result, struct reply *reply, struct error *err)
{
    const json_t *body = field_of(result, "body");
    bool is_encoded = body && json_bool_at(result, "isBase64Encoded", false);
    struct slice text = {json_string_value(body), json_string_length(body)};
    if (!is_encoded)
        append_text(&reply->body, body);
    else if (!json_is_string(body) || base64_decode(text, &reply->body) < 0)
        return error_say(err, -EINVAL, "isBase64Encoded is true, but body is not base64");
    if (reply->body.length)
        reply->default_type = is_encoded ? REPLY_BYTES : REPLY_TEXT;
    return 0;
}

/* A function URL's stream is a head in JSON, eight zero bytes, and the body. */
static int take_stream(struct slice stream, struct reply *reply, struct error *err)
{
    struct slice mark = END_OF_PRELUDE;
    const char *end =
        stream.data ? memmem(stream.data, stream.length, mark.data, mark.length) : NULL;
    struct slice prelude = {stream.data, end ? (size_t)(end - stream.data) : 0};
    AUTO_JSON json_t *head = end ? parse_object(prelude) : NULL;
    if (!head)
        return error_say(err, -EINVAL, "the stream does not begin with its head in JSON");
    buffer_append(&reply->body, slice_skip(stream, prelude.length + mark.length));
    reply->default_type = REPLY_BYTES;
    return take_head(head, reply, err);
}

static int take_result(const struct api_outcome *outcome, bool is_direct, struct reply *reply,
                       struct error *err)
{
    struct slice text = buffer_slice(&outcome->body);
    if (outcome->has_prelude)
        return take_stream(text, reply, err);

    AUTO_JSON json_t *result = is_direct ? NULL : parse_object(text);
    if (json_object_get(result, "statusCode")) {
        int r = take_head(result, reply, err);
        return r < 0 ? r : take_body(result, reply, err);
    }
    reply->status = 200;
    buffer_append(&reply->body, text);
    if (result || events_is_json(text))
        reply->default_type = JSON_TYPE;
    else if (text.length)
        reply->default_type = text_is_utf8(text) ? REPLY_TEXT : REPLY_BYTES;
    return 0;
}

int results_make_reply(const struct api_outcome *outcome, bool is_direct, struct reply *reply,
                       struct error *err)
{
    int r = take_result(outcome, is_direct, reply, err);
    return r < 0 ? error_wrap(err, r, "the function's response is malformed") : 0;
}

/* Go's frames are objects, and those of other languages are lines. */
static void append_frame(struct buffer *out, const json_t *frame)
{
    if (out->length && out->data[out->length - 1] != '\n')
        buffer_append_byte(out, '\n');
    if (json_at(frame, "path"))
        buffer_printf(out, "  %s:%" PRId64 ": %s", json_text_at(frame, "path", ""),
                      json_int_at(frame, "line", 0), json_text_at(frame, "label", ""));
    else
        append_text(out, frame);
}

char *results_describe_error(struct slice report)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_JSON json_t *error = parse_object(report);
    const char *type = json_text_at(error, "errorType", "");
    buffer_printf(&text, "%s%s", type, *type ? ": " : "");
    if (field_of(error, "errorMessage"))
        append_text(&text, field_of(error, "errorMessage"));
    else
        text_append_utf8(&text, report.length ? report : SLICE("an error, with no message"));

    const json_t *stack = field_of(error, "stackTrace") ?: field_of(error, "trace");
    for (size_t i = 0; i < json_array_size(stack); i++)
        append_frame(&text, json_array_get(stack, i));
    char *shortened = xmalloc(LONGEST_ERROR);
    text_copy(shortened, LONGEST_ERROR, buffer_string(&text));
    return shortened;
}
