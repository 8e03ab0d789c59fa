/* spool.h: bytes that are taken from the front without moving the rest each time. */
#pragma once

#include "base/buffer.h"

enum { SPOOL_KEPT_CAPACITY = 4 * KIB };

/* All zeros is empty. Bytes are added to buffer. */
struct spool {
    struct buffer buffer;
    size_t start;
};

static inline struct slice spool_bytes(const struct spool *spool)
{
    return slice_skip(buffer_slice(&spool->buffer), spool->start);
}

static inline void spool_drop(struct spool *spool, size_t count)
{
    spool->start += count;
    if (spool->start < spool->buffer.length / 2)
        return;
    buffer_consume(&spool->buffer, spool->start);
    spool->start = 0;
    if (spool->buffer.length == 0 && spool->buffer.capacity > SPOOL_KEPT_CAPACITY)
        buffer_release(&spool->buffer);
}
