/* colour.h: lines with colour in them. Only a terminal gets it, unless $NO_COLOR or $TERM says no.
 * As in output.h, no control character of the text itself gets through. */
#pragma once

#include "base/buffer.h"

enum tone {
    TONE_PLAIN,
    TONE_STRONG,
    TONE_FAINT,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD,
};

/* By how text starts: "ready" is good and "failed (500)" is bad. Plain for what it does not know.
 */
enum tone tone_of_state(const char *text);

/* All zeros is an empty line for stdout. */
struct line {
    bool to_stderr;
    struct buffer bytes;
};

void line_add(struct line *line, enum tone tone, const char *format, ...) PRINTF_LIKE(3, 4);

/* Prints the line, and leaves it empty. */
void line_end(struct line *line);

/* print, all in one tone. */
void print_in(enum tone tone, const char *format, ...) PRINTF_LIKE(2, 3);

/* "kaon: TEXT" and "warning: TEXT", on stderr. */
void note_error(const char *format, ...) PRINTF_LIKE(1, 2);
void note_warning(const char *format, ...) PRINTF_LIKE(1, 2);

/* Whether fd is a terminal that takes escape sequences. */
bool terminal_is_capable(int fd);
