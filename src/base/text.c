#include "base/text.h"

#include "base/controls.h"

static bool is_continuation(unsigned char byte)
{
    return (byte & 0xc0) == 0x80;
}

void text_copy(char *target, size_t size, const char *source)
{
    size_t length = strnlen(source, size - 1);
    while (length > 0 && is_continuation((unsigned char)source[length]))
        length--;
    memcpy(target, source, length);
    target[length] = '\0';
}

/* Decodes the character that text starts with and returns its length, or 0 if it is invalid. */
static inline size_t decode(struct slice text, uint32_t *ret)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.data;

    if (bytes[0] < 0x80) {
        *ret = bytes[0];
        return 1;
    }
    size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4 || length > text.length)
        return 0;

    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(bytes[i]))
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    if (point < smallest[length] || point > 0x10ffff || surrogate)
        return 0;
    *ret = point;
    return length;
}

/* How many of the first bytes are valid UTF-8 without a NUL. */
static size_t valid_length(struct slice bytes)
{
    size_t length = 0;
    while (length < bytes.length) {
        uint32_t point = 0;
        size_t step = decode(slice_skip(bytes, length), &point);
        if (!point)
            break;
        length += step;
    }
    return length;
}

bool text_is_utf8(struct slice bytes)
{
    return valid_length(bytes) == bytes.length;
}

void text_append_utf8(struct buffer *out, struct slice bytes)
{
    while (bytes.length) {
        size_t length = valid_length(bytes);
        buffer_append(out, (struct slice){bytes.data, length});
        if (length < bytes.length)
            buffer_append(out, SLICE("\uFFFD"));
        bytes = slice_skip(bytes, length + 1);
    }
}

void text_append_printable(struct buffer *out, struct slice bytes)
{
    while (bytes.length) {
        uint32_t point = (unsigned char)bytes.data[0];
        size_t length = decode(bytes, &point);
        bool is_obeyed = point != '\n' && point != '\t' && control_at(bytes, &(uint32_t){0});
        if (length == 0 || is_obeyed)
            buffer_printf(out, point > 0xff ? "\\u%04x" : "\\x%02x", point);
        else
            buffer_append(out, (struct slice){bytes.data, length});
        bytes = slice_skip(bytes, MAX(length, 1));
    }
}

int text_parse_number(struct slice text, int64_t *ret)
{
    if (text.length == 0)
        return -EINVAL;
    int64_t number = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return -EINVAL;
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, text.data[i] - '0', &number))
            return -ERANGE;
    }
    *ret = number;
    return 0;
}
