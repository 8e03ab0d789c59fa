#include "cli/output.h"

#include <stdio.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/controls.h"
#include "base/text.h"
#include "cli/colour.h"
#include "cli/mistakes.h"
#include "model/yaml.h"

#define CLEAR_LINE "\r\033[K"
#define LABEL_MARGIN "          "

enum { USUAL_COLUMNS = 80 };

/* The process has one terminal. */
static bool progress_is_shown;

void progress(const char *format, ...)
{
    struct winsize size;
    if (!terminal_is_capable(STDERR_FILENO) || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    /* A line that wraps could not be taken back. */
    AUTO_BUFFER struct buffer safe = {0};
    text_append_printable(&safe, (struct slice){text, strcspn(text, "\t\n")});
    size_t columns = size.ws_col ? size.ws_col : USUAL_COLUMNS;
    AUTO_FREE char *line = xmalloc(columns);
    text_copy(line, columns, buffer_string(&safe));
    fflush(stdout);
    fprintf(stderr, CLEAR_LINE "%s", line);
    progress_is_shown = true;
}

void progress_end(void)
{
    if (progress_is_shown)
        fputs(CLEAR_LINE, stderr);
    progress_is_shown = false;
}

/* How long the control sequence is that text starts with; 0 if there is none. */
static size_t sequence_length(struct slice text)
{
    if (!slice_starts_with(text, SLICE("\033[")))
        return 0;
    size_t length = strlen("\033[");
    while (length < text.length && text.data[length] >= ' ' && text.data[length] < '@')
        length++;
    bool ended = length < text.length && text.data[length] >= '@' && text.data[length] <= '~';
    return ended ? length + 1 : 0;
}

char *plain_text(struct slice line)
{
    struct buffer plain = {0};
    bool returned = false;
    while (line.length) {
        size_t skipped = sequence_length(line);
        if (!skipped && line.data[0] == '\r') {
            returned = true;
        } else if (!skipped) {
            plain.length = returned ? 0 : plain.length;
            returned = false;
            buffer_append_byte(&plain, line.data[0]);
        }
        line = slice_skip(line, MAX(skipped, 1));
    }
    return buffer_take(&plain);
}

static void write_line(bool to_stderr, const char *text)
{
    struct line line = {.to_stderr = to_stderr};
    line_add(&line, TONE_PLAIN, "%s", text);
    line_end(&line);
}

void print(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    write_line(false, text);
}

void note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    write_line(true, text);
}

int error_reported(struct error *err)
{
    err->message[0] = '\0';
    return -ECANCELED;
}

char *indent(const char *prefix, const char *text)
{
    struct buffer out = {0};
    for (struct slice rest = slice_of(text); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        buffer_printf(&out, "%s%.*s%s", prefix, SLICE_ARGS(line), rest.length ? "\n" : "");
    }
    return buffer_take(&out);
}

char *join(const json_t *strings, const char *separator)
{
    struct buffer out = {0};
    size_t i;
    json_t *string;
    json_array_foreach(strings, i, string)
        buffer_printf(&out, "%s%s", i ? separator : "", json_text_at(string, "", ""));
    return buffer_take(&out);
}

void print_labelled(const char *label, const char *text)
{
    AUTO_FREE char *lines = indent(LABEL_MARGIN, text);
    int padding = (int)strlen(LABEL_MARGIN) - (int)strlen(label) - 1;
    if (*lines)
        print("%s:%*s%s", label, MAX(padding, 1), "", lines + strlen(LABEL_MARGIN));
}

void print_state(const char *state, const char *remark)
{
    struct line line = {0};
    line_add(&line, TONE_PLAIN, "%-*s", (int)strlen(LABEL_MARGIN), "State:");
    line_add(&line, tone_of_state(state), "%s", state);
    line_add(&line, TONE_PLAIN, "%s", remark);
    line_end(&line);
}

struct phrase counted(int64_t count, const char *noun)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%jd %s%s", (intmax_t)count, noun,
             count == 1 ? "" : "s");
    return phrase;
}

struct phrase age_of(const char *time)
{
    static const struct {
        char letter;
        int64_t ms;
    } units[] = {{'d', 24 * HOUR_MS}, {'h', HOUR_MS}, {'m', MINUTE_MS}, {'s', SECOND_MS}};

    struct phrase phrase = {""};
    int64_t then;
    if (timestamp_parse(time, &then) < 0)
        return phrase;
    int64_t age = MAX(clock_wall_ms() - then, 0);
    size_t i = 0;
    while (i + 1 < ARRAY_LEN(units) && age < 2 * units[i].ms)
        i++;
    snprintf(phrase.text, sizeof phrase.text, "%jd%c", (intmax_t)(age / units[i].ms),
             units[i].letter);
    return phrase;
}

const struct flag format_flags[] = {
    {"output", "json|yaml", "Print data instead of text", .letter = 'o'},
    {0},
};

int format_of(const struct arguments *arguments, enum format *ret, struct error *err)
{
    static const char *const names[] = {
        [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", [FORMAT_YAML] = "yaml"};
    const char *name = arguments_value(arguments, "output", names[FORMAT_TEXT]);
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (text_equal(name, names[i])) {
            *ret = (enum format)i;
            return 0;
        }
    }
    return choice_check("--output", format_flags[0].value, name, err);
}

/* JSON may hold the controls from DEL on as they are; an escape means the same and is harmless. */
static void append_json(struct buffer *out, const json_t *value, size_t layout)
{
    AUTO_FREE char *text = json_dumps(value, layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    for (struct slice rest = slice_of(text ?: ""); rest.length;) {
        uint32_t control;
        size_t length = rest.data[0] == '\n' ? 0 : control_at(rest, &control);
        if (length)
            buffer_printf(out, "\\u%04x", control);
        else
            buffer_append_byte(out, rest.data[0]);
        rest = slice_skip(rest, MAX(length, 1));
    }
}

static void print_data(const json_t *value, enum format format, bool one_of_many)
{
    AUTO_BUFFER struct buffer text = {0};
    if (format == FORMAT_YAML) {
        buffer_append(&text, one_of_many ? SLICE("---\n") : SLICE(""));
        yaml_append(&text, value);
    } else {
        append_json(&text, value, one_of_many ? JSON_COMPACT : JSON_INDENT(2));
    }
    if (text.length && text.data[text.length - 1] == '\n')
        text.length--;
    write_line(false, buffer_string(&text));
}

void print_value(const json_t *value, enum format format)
{
    print_data(value, format, false);
}

void print_item(const json_t *value, enum format format)
{
    print_data(value, format, true);
}
