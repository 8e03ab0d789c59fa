/* Fission's templates may stand anywhere in a path, and a regex may run on past a slash. Ours are
 * whole segments, of which only the last can. */
#include "base/text.h"
#include "compat/fission/fission.h"

struct variable {
    struct slice name, regex; /* the regex may be empty */
    size_t length;            /* with its braces; 0 if there is no template */
};

/* The one that text starts with. A regex may hold braces of its own. */
static struct variable read_variable(struct slice text)
{
    int depth = 0;
    for (size_t i = 0; i < text.length && text.data[0] == '{'; i++) {
        depth += (text.data[i] == '{') - (text.data[i] == '}');
        if (depth == 0) {
            struct slice regex = {text.data + 1, i - 1};
            struct slice name = slice_split(&regex, ':');
            return (struct variable){slice_trim(name), regex, i + 1};
        }
    }
    return (struct variable){0};
}

/* Up to the first slash that is in no template. */
static struct slice first_segment(struct slice rest)
{
    size_t length = 0;
    while (length < rest.length && rest.data[length] != '/')
        length += MAX(read_variable(slice_skip(rest, length)).length, 1);
    return (struct slice){rest.data, length};
}

static bool escape_takes_slash(char letter)
{
    return letter && strchr("/SDWP", letter);
}

/* *at is just past a "[", and is left at its "]". */
static bool class_takes_slash(const char **at)
{
    bool negated = **at == '^', listed = false;
    const char *first = *at + negated, *letter = first;
    for (; *letter && (*letter != ']' || letter == first); letter++) {
        if (*letter == '\\' && letter[1])
            listed |= escape_takes_slash(*++letter);
        else if (letter[1] == '-' && letter[2] && letter[2] != ']')
            listed |= *letter <= '/' && letter[2] >= '/';
        else
            listed |= *letter == '/';
    }
    *at = *letter ? letter : letter - 1;
    return listed != negated;
}

static bool may_span_slashes(struct slice regex)
{
    AUTO_FREE char *text = xasprintf("%.*s", SLICE_ARGS(regex));
    for (const char *at = text; *at; at++) {
        if (*at == '.' || *at == '/')
            return true;
        if (*at == '\\' && at[1]) {
            if (escape_takes_slash(*++at))
                return true;
        } else if (*at == '[' && at[1]) {
            at++;
            if (class_takes_slash(&at))
                return true;
        }
    }
    return false;
}

/* Fission compares the path after decoding it, so whatever is written stands for itself. */
static void append_literal(struct buffer *path, struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (strchr("% ?#{}", text.data[i]))
            buffer_printf(path, "%%%02X", text.data[i]);
        else
            buffer_append_byte(path, text.data[i]);
    }
}

static void append_variable(struct buffer *path, struct variable variable, bool spans)
{
    buffer_printf(path, "{%.*s%s%s%.*s}", SLICE_ARGS(variable.name), spans ? "..." : "",
                  variable.regex.length ? ":" : "", SLICE_ARGS(variable.regex));
}

/* One template that matches what the text and the templates in it do. */
static void append_joined(struct buffer *path, struct slice text, size_t number, bool is_last)
{
    AUTO_BUFFER struct buffer regex = {0};
    bool spans = false;
    while (text.length) {
        struct variable part = read_variable(text);
        spans |= is_last && may_span_slashes(part.regex);
        if (part.length)
            buffer_printf(&regex, "(?:%.*s)",
                          SLICE_ARGS(part.regex.length ? part.regex : SLICE("[^/]+")));
        else
            buffer_printf(&regex, "%s%c", strchr("\\.+*?()|[]{}^$", *text.data) ? "\\" : "",
                          *text.data);
        text = slice_skip(text, MAX(part.length, 1));
    }
    AUTO_FREE char *name = xasprintf("segment%zu", number);
    append_variable(path, (struct variable){slice_of(name), buffer_slice(&regex)}, spans);
}

char *fission_route_path(struct field *url, bool is_prefix)
{
    struct slice rest = slice_of(field_text(url, "", "/"));
    rest = slice_skip(rest, rest.data[0] == '/');
    struct buffer path = {0};
    for (size_t number = 1;; number++) {
        struct slice segment = first_segment(rest);
        struct variable variable = read_variable(segment);
        bool is_last = segment.length == rest.length;
        buffer_append_byte(&path, '/');

        if (!segment.length || !memchr(segment.data, '{', segment.length)) {
            append_literal(&path, segment);
        } else if (variable.length == segment.length) {
            bool spans = may_span_slashes(variable.regex);
            append_variable(&path, variable, spans && is_last && !is_prefix);
            if (spans && !is_last)
                field_warn(url, "",
                           "{%.*s} matches one segment, since only the last can match more",
                           SLICE_ARGS(variable.name));
        } else {
            append_joined(&path, segment, number, is_last && !is_prefix);
            field_warn(url, "",
                       "%.*s is matched, but reaches the function as one variable, segment%zu",
                       SLICE_ARGS(segment), number);
        }
        if (is_last)
            return buffer_take(&path);
        rest = slice_skip(rest, segment.length + 1);
    }
}
