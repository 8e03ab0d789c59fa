/* tail.h: the last lines that a program wrote, which are likely to say why it failed. */
#pragma once

#include "base/buffer.h"

enum { TAIL_SIZE = 4 * KIB };

static inline void tail_append(struct buffer *tail, struct slice bytes)
{
    buffer_append(tail, bytes);
    if (tail->length <= TAIL_SIZE)
        return;
    buffer_consume(tail, tail->length - TAIL_SIZE);
    const char *line_end = memchr(tail->data, '\n', tail->length - 1);
    if (line_end)
        buffer_consume(tail, (size_t)(line_end - tail->data) + 1);
}
