#include "base/buffer.h"

enum { SMALLEST_CAPACITY = 128 };

void buffer_grow(struct buffer *buffer, size_t count)
{
    size_t needed = buffer->length + count + 1;
    size_t doubled = MAX(buffer->capacity * 2, (size_t)SMALLEST_CAPACITY);
    buffer->capacity = MAX(needed, doubled);
    buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
}

void buffer_append_byte(struct buffer *buffer, char byte)
{
    buffer_append(buffer, (struct slice){&byte, 1});
}

void buffer_append_number(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    buffer_append(buffer, (struct slice){digits + start, sizeof digits - start});
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    buffer_append(buffer, slice_of(text));
}

void buffer_consume(struct buffer *buffer, size_t count)
{
    buffer->length -= MIN(count, buffer->length);
    if (buffer->length && count)
        memmove(buffer->data, buffer->data + count, buffer->length);
}

const char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

char *buffer_take(struct buffer *buffer)
{
    buffer_string(buffer);
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
