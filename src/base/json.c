#include "base/json.h"

#include <math.h>

#include "base/text.h"

/* Fifteen digits hide the errors of arithmetic, but round anything above this past every double. */
#define LARGEST_ROUNDED 1.79769313486231e308
enum { ROUNDED_DIGITS = 15, EXACT_DIGITS = 17 };

json_t *json_at(const json_t *root, const char *path)
{
    json_t *value = (json_t *)root;
    for (struct slice rest = slice_of(path); value && rest.length;) {
        struct slice key = slice_split(&rest, '.');
        value = json_object_getn(value, key.data, key.length);
    }
    return value;
}

const char *json_text_at(const json_t *root, const char *path, const char *fallback)
{
    const char *text = json_string_value(json_at(root, path));
    return text ? text : fallback;
}

int64_t json_int_at(const json_t *root, const char *path, int64_t fallback)
{
    const json_t *value = json_at(root, path);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool json_bool_at(const json_t *root, const char *path, bool fallback)
{
    const json_t *value = json_at(root, path);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

bool json_lists(const json_t *list, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), value))
            return true;
    return false;
}

json_t *json_text(struct slice bytes)
{
    if (text_is_utf8(bytes))
        return json_stringn_nocheck(bytes.data ?: "", bytes.length);
    AUTO_BUFFER struct buffer valid = {0};
    text_append_utf8(&valid, bytes);
    return json_stringn_nocheck(buffer_string(&valid), valid.length);
}

int json_parse(struct slice text, json_t **ret, struct error *err)
{
    json_error_t fault;
    json_t *value = json_loadb(text.length ? text.data : "", text.length,
                               JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);
    if (!value) {
        /* Jansson goes on to quote the input, which may be a secret. */
        const char *quote = strstr(fault.text, " near '");
        size_t length = quote ? (size_t)(quote - fault.text) : strlen(fault.text);
        return error_say(err, -EINVAL, "invalid JSON at line %d, column %d: %.*s", fault.line,
                         fault.column, (int)length, fault.text);
    }
    *ret = value;
    return 0;
}

static void replace_escaped_nuls(struct buffer *text)
{
    static const char nul[] = "\\u0000", replacement[] = "\\uFFFD";
    for (size_t i = 0; i < text->length; i++) {
        if (slice_starts_with(slice_skip(buffer_slice(text), i), slice_of(nul)))
            memcpy(text->data + i, replacement, sizeof replacement - 1);
        i += text->data[i] == '\\';
    }
}

int json_parse_leniently(struct slice text, json_t **ret, struct error *err)
{
    AUTO_BUFFER struct buffer mended = {0};
    size_t flags = JSON_ALLOW_NUL;
    for (;;) {
        json_error_t fault;
        json_t *value = json_loadb(text.length ? text.data : "", text.length, flags, &fault);
        if (value) {
            *ret = value;
            return 0;
        }
        enum json_error_code code = json_error_code(&fault);
        if (code == json_error_numeric_overflow && !(flags & JSON_DECODE_INT_AS_REAL)) {
            flags |= JSON_DECODE_INT_AS_REAL;
        } else if (code == json_error_null_byte_in_key && !mended.length) {
            buffer_append(&mended, text);
            replace_escaped_nuls(&mended);
            text = buffer_slice(&mended);
        } else {
            return json_parse(text, ret, err);
        }
    }
}

static int append_piece(const char *data, size_t length, void *out)
{
    buffer_append(out, (struct slice){data, length});
    return 0;
}

static void append_escape(struct buffer *out, unsigned char byte)
{
    static const char plain[] = "\"\\\b\f\n\r\t", escaped[] = "\"\\bfnrt";
    const char *found = byte ? strchr(plain, byte) : NULL;
    if (found)
        buffer_append(out, (struct slice){(char[]){'\\', escaped[found - plain]}, 2});
    else
        buffer_printf(out, "\\u%04X", byte);
}

static void append_string(struct buffer *out, struct slice text)
{
    size_t start = 0;
    buffer_append(out, SLICE("\""));
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buffer_append(out, (struct slice){text.data + start, i - start});
        append_escape(out, byte);
        start = i + 1;
    }
    buffer_append(out, slice_skip(text, start));
    buffer_append(out, SLICE("\""));
}

static void append_list(struct buffer *out, const json_t *list)
{
    buffer_append(out, SLICE("["));
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (i)
            buffer_append(out, SLICE(","));
        json_append(out, json_array_get(list, i));
    }
    buffer_append(out, SLICE("]"));
}

static void append_object(struct buffer *out, json_t *object)
{
    void *first = json_object_iter(object);
    buffer_append(out, SLICE("{"));
    for (void *member = first; member; member = json_object_iter_next(object, member)) {
        if (member != first)
            buffer_append(out, SLICE(","));
        append_string(
            out, (struct slice){json_object_iter_key(member), json_object_iter_key_len(member)});
        buffer_append(out, SLICE(":"));
        json_append(out, json_object_iter_value(member));
    }
    buffer_append(out, SLICE("}"));
}

static void append_scalar(struct buffer *out, const json_t *value)
{
    int digits = fabs(json_real_value(value)) > LARGEST_ROUNDED ? EXACT_DIGITS : ROUNDED_DIGITS;
    json_dump_callback(value, append_piece, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
}

/* Jansson's own writer checks each string's UTF-8 again and each collection for cycles, which took
 * a fifth of the time of accepting an event. */
void json_append(struct buffer *out, const json_t *value)
{
    if (json_is_string(value))
        append_string(out, (struct slice){json_string_value(value), json_string_length(value)});
    else if (json_is_array(value))
        append_list(out, value);
    else if (json_is_object(value))
        append_object(out, (json_t *)value);
    else if (json_is_integer(value) && json_integer_value(value) >= 0)
        buffer_append_number(out, (uint64_t)json_integer_value(value));
    else
        append_scalar(out, value);
}
