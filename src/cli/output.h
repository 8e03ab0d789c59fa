/* output.h: all that commands say. Names, logs and errors hold other people's text, so nothing
 * here lets a control character through. */
#pragma once

#include "base/json.h"
#include "cli/command.h"

/* One or more lines of result, on stdout. */
void print(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same for progress and errors, on stderr. */
void note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Shows one line on stderr, if that is a terminal, until anything else is printed. */
void progress(const char *format, ...) PRINTF_LIKE(1, 2);
void progress_end(void);

/* A line that a tool wrote for a terminal, without its colours and what it wrote over. The caller
 * frees it. */
char *plain_text(struct slice line);

/* Ends a command whose failure has been explained already, at more length than err holds. */
int error_reported(struct error *err);

/* text with prefix before each of its lines, and no final newline. The caller frees it. */
char *indent(const char *prefix, const char *text);

/* The strings of an array, which may be NULL, with separator between them. The caller frees it. */
char *join(const json_t *strings, const char *separator);

/* "Label:    text", with further lines set under the first. Prints nothing for an empty text. */
void print_labelled(const char *label, const char *text);

/* The same for "State", in its colour. remark follows it at once. */
void print_state(const char *state, const char *remark);

struct phrase {
    char text[64];
};

/* "1 event", "2 events". */
struct phrase counted(int64_t count, const char *noun);

/* How long ago an RFC 3339 time was, in its largest unit: "5s", "3h", "12d". Empty for no time. */
struct phrase age_of(const char *time);

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_YAML,
};

extern const struct flag format_flags[];
int format_of(const struct arguments *arguments, enum format *ret, struct error *err);

/* Takes any format but FORMAT_TEXT. */
void print_value(const json_t *value, enum format format);

/* The same for one of many: JSON on one line, or YAML after "---". */
void print_item(const json_t *value, enum format format);
