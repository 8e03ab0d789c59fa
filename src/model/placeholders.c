#include "model/placeholders.h"

#define JSON_MARK "json:"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

struct piece {
    struct slice text; /* literal, or else the placeholder's name */
    bool is_placeholder, as_json;
};

static struct piece take_piece(const char **cursor)
{
    const char *start = *cursor;
    if (start[0] != '{') {
        *cursor = strchrnul(start, '{');
        return (struct piece){{start, (size_t)(*cursor - start)}};
    }
    bool as_json = strncmp(start + 1, JSON_MARK, strlen(JSON_MARK)) == 0;
    const char *name = start + 1 + (as_json ? strlen(JSON_MARK) : 0);
    size_t length = strspn(name, NAME_CHARACTERS);
    if (length && name[length] == '}') {
        *cursor = name + length + 1;
        return (struct piece){{name, length}, .is_placeholder = true, as_json};
    }
    *cursor = start + (start[1] == '{' ? 2 : 1);
    return (struct piece){{start, 1}};
}

static void append_value(struct buffer *out, const json_t *value, bool as_json)
{
    struct slice bytes = {json_string_value(value), json_string_length(value)};
    if (bytes.data && as_json) {
        AUTO_JSON json_t *text = json_text(bytes);
        json_append(out, text);
    } else if (bytes.data) {
        buffer_append(out, bytes);
    } else if (value || as_json) {
        json_append(out, value ?: json_null());
    }
}

void placeholders_fill(const char *text, placeholder_fn *look_up, const void *arg,
                       struct buffer *out)
{
    while (*text) {
        struct piece piece = take_piece(&text);
        if (!piece.is_placeholder) {
            buffer_append(out, piece.text);
            continue;
        }
        AUTO_JSON json_t *value = look_up(piece.text, arg);
        append_value(out, value, piece.as_json);
    }
}

static bool is_among(struct slice name, const char *const *names)
{
    for (; *names; names++)
        if (slice_equal(name, slice_of(*names)))
            return true;
    return false;
}

int placeholders_check(const char *text, const char *const *names, struct error *err)
{
    while (*text) {
        struct piece piece = take_piece(&text);
        if (!piece.is_placeholder || is_among(piece.text, names))
            continue;
        AUTO_BUFFER struct buffer known = {0};
        for (; *names; names++)
            buffer_printf(&known, "%s{%s}", known.length ? ", " : "", *names);
        return error_say(err, -EINVAL, "has {%.*s}, but may only have %s", SLICE_ARGS(piece.text),
                         buffer_string(&known));
    }
    return 0;
}
