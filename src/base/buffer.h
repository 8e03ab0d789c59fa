/* buffer.h: a growing run of bytes. All zeros is an empty buffer. The caller bounds its size. */
#pragma once

#include "base/alloc.h"
#include "base/slice.h"

struct buffer {
    char *data; /* NULL until first used; always has room for a NUL after length */
    size_t length;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t count);

/* Makes room for count more bytes and returns where they go. The caller adds to length. */
static inline char *buffer_reserve(struct buffer *buffer, size_t count)
{
    if (buffer->capacity - buffer->length <= count)
        buffer_grow(buffer, count);
    return buffer->data + buffer->length;
}

static inline void buffer_append(struct buffer *buffer, struct slice bytes)
{
    if (bytes.length == 0)
        return;
    memcpy(buffer_reserve(buffer, bytes.length), bytes.data, bytes.length);
    buffer->length += bytes.length;
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer->data, buffer->length};
}

void buffer_append_byte(struct buffer *buffer, char byte);
void buffer_append_number(struct buffer *buffer, uint64_t number);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Drops the first count bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

/* The contents as a C string, valid until the next change. */
const char *buffer_string(struct buffer *buffer);

/* The contents as a C string that the caller frees. Leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);

/* Frees the memory and leaves an empty buffer. */
void buffer_release(struct buffer *buffer);

#define AUTO_BUFFER CLEANUP(buffer_release)
