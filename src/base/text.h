/* text.h: C strings, and making other people's bytes safe to show. */
#pragma once

#include "base/buffer.h"

/* NULL equals only NULL. */
static inline bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Copies as much as fits, never half a UTF-8 character, and ends it with NUL. */
void text_copy(char *target, size_t size, const char *source);

/* Whether bytes are valid UTF-8 without a NUL. */
bool text_is_utf8(struct slice bytes);

/* Appends bytes, with U+FFFD for each NUL and each byte that is not valid UTF-8. */
void text_append_utf8(struct buffer *out, struct slice bytes);

/* Appends bytes for a terminal: control characters but newline and tab become \xNN. */
void text_append_printable(struct buffer *out, struct slice bytes);

/* Reads decimal digits and nothing else. -EINVAL or -ERANGE otherwise. */
int text_parse_number(struct slice text, int64_t *ret);
