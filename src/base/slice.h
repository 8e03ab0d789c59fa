/* slice.h: a borrowed run of bytes that carries its length. It need not end in NUL. */
#pragma once

#include <string.h>
#include <strings.h>

#include "base/macros.h"

struct slice {
    const char *data;
    size_t length;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})

/* The bytes of a variable, such as a number that is the key of a map. */
#define SLICE_BYTES(variable) ((struct slice){(const char *)&(variable), sizeof(variable)})

/* The arguments for a "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).length, (slice).data ? (slice).data : ""

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool slice_equal_nocase(struct slice a, struct slice b)
{
    return a.length == b.length && (a.length == 0 || strncasecmp(a.data, b.data, a.length) == 0);
}

static inline bool slice_starts_with(struct slice text, struct slice prefix)
{
    return text.length >= prefix.length &&
           slice_equal((struct slice){text.data, prefix.length}, prefix);
}

/* What is left after the first count bytes. */
static inline struct slice slice_skip(struct slice text, size_t count)
{
    count = MIN(count, text.length);
    return count ? (struct slice){text.data + count, text.length - count} : text;
}

/* Returns what stands before the first separator, or everything, and moves *rest past it. */
static inline struct slice slice_split(struct slice *rest, char separator)
{
    const char *found = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
    struct slice head = {rest->data, found ? (size_t)(found - rest->data) : rest->length};
    *rest = slice_skip(*rest, head.length + 1);
    return head;
}

/* Drops spaces and tabs from both ends. */
static inline struct slice slice_trim(struct slice text)
{
    while (text.length && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = slice_skip(text, 1);
    while (text.length && (text.data[text.length - 1] == ' ' || text.data[text.length - 1] == '\t'))
        text.length--;
    return text;
}
