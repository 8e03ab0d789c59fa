#include "http/percent.h"

#include <ctype.h>

#include "http/message.h"

/* The byte that an escape at the start of text stands for, or -1. */
static int read_escape(struct slice text)
{
    if (text.length < 3)
        return -1;
    int high = http_hex_value(text.data[1]);
    int low = http_hex_value(text.data[2]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

int percent_decode(struct slice text, struct buffer *out)
{
    char *decoded = buffer_reserve(out, text.length);
    size_t length = 0;
    while (text.length) {
        bool escaped = text.data[0] == '%';
        int byte = escaped ? read_escape(text) : (unsigned char)text.data[0];
        if (byte <= 0)
            return -EINVAL;
        decoded[length++] = (char)byte;
        text = slice_skip(text, escaped ? 3 : 1);
    }
    out->length += length;
    return 0;
}

void percent_encode(struct slice bytes, struct buffer *out)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < bytes.length; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        char escape[] = {'%', digits[byte >> 4], digits[byte & 0xf]};
        if (byte && isascii(byte) && (isalnum(byte) || strchr("-._~", byte)))
            buffer_append_byte(out, (char)byte);
        else
            buffer_append(out, (struct slice){escape, sizeof escape});
    }
}
