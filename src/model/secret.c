#include "model/secret.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Values often come from files, and no password ends in the line break that an editor adds. */
static json_t *tidy_value(const json_t *value)
{
    struct slice text = {json_string_value(value), json_string_length(value)};
    if (slice_starts_with(text, SLICE(BYTE_ORDER_MARK)))
        text = slice_skip(text, strlen(BYTE_ORDER_MARK));

    AUTO_BUFFER struct buffer tidy = {0};
    size_t lines = 0;
    for (size_t i = 0; i < text.length; i++) {
        lines += text.data[i] == '\n';
        if (!slice_starts_with(slice_skip(text, i), SLICE("\r\n")))
            buffer_append_byte(&tidy, text.data[i]);
    }
    if (lines == 1 && tidy.data[tidy.length - 1] == '\n')
        tidy.length--;
    return json_text(buffer_slice(&tidy));
}

int secret_read_text(const char *name, const json_t *spec, json_t **ret, struct error *err)
{
    const char *key = json_object_iter_key(json_object_iter(json_at(spec, "binaryData")));
    if (key)
        return error_say(err, -EINVAL, "%s in the secret %s must be UTF-8 text, such as PEM", key,
                         name);
    json_t *values = json_object(), *value;
    json_object_foreach(json_at(spec, "data"), key, value)
        json_object_set_new(values, key, tidy_value(value));
    *ret = values;
    return 0;
}
