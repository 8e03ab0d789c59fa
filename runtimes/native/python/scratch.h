/* scratch.h: text in a space of fixed size. A struct buffer would abort where Python must raise. */
#pragma once

#include "base/slice.h"

struct scratch {
    char *data;
    size_t capacity;
    size_t length;
};

/* These return false if there is no room. */

static inline bool scratch_append(struct scratch *scratch, struct slice bytes)
{
    if (bytes.length > scratch->capacity - scratch->length)
        return false;
    memcpy(scratch->data + scratch->length, bytes.data, bytes.length);
    scratch->length += bytes.length;
    return true;
}

static inline bool scratch_append_byte(struct scratch *scratch, char byte)
{
    return scratch_append(scratch, SLICE_BYTES(byte));
}

static inline bool scratch_append_number(struct scratch *scratch, int64_t number)
{
    char digits[sizeof "-9223372036854775808"];
    size_t at = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        digits[--at] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        digits[--at] = '-';
    return scratch_append(scratch, (struct slice){digits + at, sizeof digits - at});
}
