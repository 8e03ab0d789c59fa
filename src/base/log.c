#include "base/log.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/controls.h"
#include "base/log_format.h"
#include "base/log_outlet.h"
#include "base/text.h"

enum { USUAL_LINE = 500 };

static const char *process_name = "kaon";
static bool is_json;
static atomic_llong dropped_lines;

void log_set_name(const char *name)
{
    process_name = name;
}

void log_use_json(bool is_wanted)
{
    is_json = is_wanted;
}

void log_use_format_of_environment(void)
{
    is_json = text_equal(getenv(LOG_FORMAT_VARIABLE), "json");
}

bool log_is_json(void)
{
    return is_json;
}

/* Values */

/* A JSON string, which is also safe on a terminal. */
static void append_quoted(struct buffer *line, struct slice bytes)
{
    AUTO_BUFFER struct buffer valid = {0};
    if (!text_is_utf8(bytes)) {
        text_append_utf8(&valid, bytes);
        bytes = buffer_slice(&valid);
    }
    buffer_append_byte(line, '"');
    while (bytes.length) {
        uint32_t control;
        size_t length = control_at(bytes, &control);
        if (length)
            buffer_printf(line, "\\u%04x", control);
        else if (bytes.data[0] == '"' || bytes.data[0] == '\\')
            buffer_printf(line, "\\%c", bytes.data[0]);
        else
            buffer_append(line, (struct slice){bytes.data, 1});
        bytes = slice_skip(bytes, MAX(length, 1));
    }
    buffer_append_byte(line, '"');
}

/* Whether it needs no escapes, and cannot pass for another field or line. */
static bool is_plain_word(struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        char letter = text.data[i];
        if (letter <= ' ' || letter > '~' || letter == '"' || letter == '\\' || letter == '=')
            return false;
    }
    return text.length > 0;
}

static void append_name(struct buffer *line, const char *name)
{
    buffer_append(line, is_json ? SLICE(",\"") : SLICE(" "));
    buffer_append(line, slice_of(name));
    buffer_append(line, is_json ? SLICE("\":") : SLICE("="));
}

void log_entry_text(struct log_entry *entry, const char *name, struct slice text)
{
    append_name(&entry->line, name);
    if (!is_plain_word(text)) {
        append_quoted(&entry->line, text);
        return;
    }
    struct slice quote = is_json ? SLICE("\"") : SLICE("");
    buffer_append(&entry->line, quote);
    buffer_append(&entry->line, text);
    buffer_append(&entry->line, quote);
}

void log_entry_number(struct log_entry *entry, const char *name, uint64_t number)
{
    append_name(&entry->line, name);
    buffer_append_number(&entry->line, number);
}

void log_entry_thousandths(struct log_entry *entry, const char *name, uint64_t thousandths)
{
    log_entry_number(entry, name, thousandths / 1000);
    buffer_printf(&entry->line, ".%03u", (unsigned)(thousandths % 1000));
}

/* Lines */

/* level is as the text has it: empty, or a word and a colon. */
static struct log_entry begin(const char *level, const char *message)
{
    struct log_entry entry = {0};
    buffer_reserve(&entry.line, USUAL_LINE);
    struct timestamp now = timestamp_of(clock_wall_ms());
    if (!is_json) {
        buffer_printf(&entry.line, "%s %s: %s", now.text, process_name, level);
        text_append_printable(&entry.line, slice_of(message));
        return entry;
    }
    struct slice word = *level ? (struct slice){level, strcspn(level, ":")} : SLICE("info");
    buffer_printf(&entry.line, "{\"time\":\"%s\"", now.text);
    log_entry_text(&entry, "level", word);
    log_entry_text(&entry, "role", slice_of(process_name));
    log_entry_text(&entry, "message", slice_of(message));
    return entry;
}

/* False if it had to be dropped. */
static bool write_entry(struct log_entry *entry)
{
    buffer_append(&entry->line, is_json ? SLICE("}\n") : SLICE("\n"));
    return log_outlet_write(buffer_slice(&entry->line));
}

static bool admit_gap(long long count)
{
    AUTO_FREE char *message = xasprintf("dropped %lld lines that nobody read in time", count);
    struct log_entry entry = begin("warning: ", message);
    bool is_written = write_entry(&entry);
    buffer_release(&entry.line);
    return is_written;
}

struct log_entry log_entry_begin(const char *message)
{
    return begin("", message);
}

void log_entry_end(struct log_entry *entry)
{
    long long gap = atomic_exchange(&dropped_lines, 0);
    if (gap && !admit_gap(gap))
        dropped_lines += gap + 1;
    else if (!write_entry(entry))
        dropped_lines++;
    buffer_release(&entry->line);
}

void log_line(const char *level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);

    struct log_entry entry = begin(level, message);
    log_entry_end(&entry);
}
