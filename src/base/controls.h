/* controls.h: the characters that a terminal obeys rather than shows. */
#pragma once

#include "base/slice.h"

/* What reorders the text around it, or ends a line where a reader would not expect it. */
static inline bool control_is_of_layout(uint32_t point)
{
    return point == 0x061c || point == 0x200e || point == 0x200f ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/* If valid UTF-8 starts with a C0 or C1 control, DEL or one of the above, gives that character and
 * returns its length. Otherwise returns 0. text is not empty, and may start within a character. */
static inline size_t control_at(struct slice text, uint32_t *ret)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    uint32_t point = bytes[0];
    size_t length = 1;
    if ((bytes[0] & 0xe0) == 0xc0 && text.length >= 2) {
        point = (bytes[0] & 0x1fU) << 6 | (bytes[1] & 0x3fU);
        length = 2;
    } else if ((bytes[0] & 0xf0) == 0xe0 && text.length >= 3) {
        point = (bytes[0] & 0x0fU) << 12 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
        length = 3;
    } else if (bytes[0] >= 0x80) {
        return 0;
    }
    if (point >= 0x20 && (point < 0x7f || point > 0x9f) && !control_is_of_layout(point))
        return 0;
    *ret = point;
    return length;
}
