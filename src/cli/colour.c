#include "cli/colour.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/data_folder.h"
#include "cli/output.h"

/* Only the terminal's own palette, which its user has made readable on their background. */
static const char *const sequences[] = {
    [TONE_STRONG] = "\033[1m",   [TONE_FAINT] = "\033[2m", [TONE_GOOD] = "\033[32m",
    [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[31m",
};
#define RESET "\033[0m"

static const char *const *const states[] = {
    [TONE_GOOD] = (const char *const[]){"ok", "ready", "serving", "connected", "built", "passed",
                                        "succeeded", NULL},
    [TONE_WARNING] =
        (const char *const[]){"warning", "loading", "queued", "building", "canary", "pending",
                              "connecting", "paused", "starting", "draining", "retrying", "skipped",
                              "missed", "cancelled", NULL},
    [TONE_BAD] = (const char *const[]){"error", "failed", "refused", "rolled back", "disconnected",
                                       "dead-lettered", NULL},
};

enum tone tone_of_state(const char *text)
{
    for (size_t tone = 0; tone < ARRAY_LEN(states); tone++)
        for (const char *const *state = states[tone]; state && *state; state++)
            if (slice_starts_with(slice_of(text), slice_of(*state)))
                return (enum tone)tone;
    return TONE_PLAIN;
}

bool terminal_is_capable(int fd)
{
    return isatty(fd) && !text_equal(getenv("TERM"), "dumb");
}

static bool takes_colour(const struct line *line)
{
    /* Asked once, since a long log has many lines. */
    static bool is_known, on_stdout, on_stderr;
    if (!is_known && !environment_value("NO_COLOR") && environment_value("TERM")) {
        on_stdout = terminal_is_capable(STDOUT_FILENO);
        on_stderr = terminal_is_capable(STDERR_FILENO);
    }
    is_known = true;
    return line->to_stderr ? on_stderr : on_stdout;
}

PRINTF_LIKE(3, 0)
static void add(struct line *line, enum tone tone, const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    bool is_coloured = tone != TONE_PLAIN && *text && takes_colour(line);
    if (is_coloured)
        buffer_append(&line->bytes, slice_of(sequences[tone]));
    text_append_printable(&line->bytes, slice_of(text));
    if (is_coloured)
        buffer_append(&line->bytes, SLICE(RESET));
}

void line_add(struct line *line, enum tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(line, tone, format, args);
    va_end(args);
}

void line_end(struct line *line)
{
    progress_end();
    if (line->to_stderr)
        fflush(stdout); /* The two may go to one pipe, and should keep their order there. */
    buffer_append_byte(&line->bytes, '\n');
    fwrite(line->bytes.data, 1, line->bytes.length, line->to_stderr ? stderr : stdout);
    buffer_release(&line->bytes);
}

void print_in(enum tone tone, const char *format, ...)
{
    struct line line = {0};
    va_list args;
    va_start(args, format);
    add(&line, tone, format, args);
    va_end(args);
    line_end(&line);
}

PRINTF_LIKE(3, 0)
static void note_as(enum tone tone, const char *label, const char *format, va_list args)
{
    struct line line = {.to_stderr = true};
    line_add(&line, tone, "%s:", label);
    line_add(&line, TONE_PLAIN, " ");
    add(&line, TONE_PLAIN, format, args);
    line_end(&line);
}

void note_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    note_as(TONE_BAD, "kaon", format, args);
    va_end(args);
}

void note_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    note_as(TONE_WARNING, "warning", format, args);
    va_end(args);
}
