#include "base/json.h"

#include "base/text.h"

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

json_t *json_text(struct slice bytes)
{
    AUTO_BUFFER struct buffer valid = {0};
    text_append_utf8(&valid, bytes);
    return json_stringn_nocheck(buffer_string(&valid), valid.length);
}

int json_parse(struct slice text, json_t **ret, struct error *err)
{
    json_error_t fault;
    json_t *value = json_loadb(text.data ? text.data : "", text.length,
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

static int append_piece(const char *data, size_t length, void *out)
{
    buffer_append(out, (struct slice){data, length});
    return 0;
}

void json_append(struct buffer *out, const json_t *value)
{
    json_dump_callback(value, append_piece, out,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}
