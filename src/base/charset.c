#include "base/charset.h"

#include <iconv.h>

#include "base/text.h"

enum { LONGEST_CHARACTER = 4 };

int charset_convert(const char *charset, struct slice bytes, struct buffer *out)
{
    iconv_t converter = iconv_open("UTF-8", charset);
    if ((intptr_t)converter == -1)
        return -EINVAL;

    size_t room = bytes.length * LONGEST_CHARACTER;
    char *source = (char *)bytes.data, *target = buffer_reserve(out, room);
    size_t result = iconv(converter, &source, &bytes.length, &target, &room);
    iconv_close(converter);
    if (result == (size_t)-1)
        return -EINVAL;
    out->length = (size_t)(target - out->data);
    return 0;
}

int charset_decode_file(struct slice bytes, struct buffer *out)
{
    if (slice_starts_with(bytes, SLICE("\xff\xfe")) || slice_starts_with(bytes, SLICE("\xfe\xff")))
        return charset_convert("UTF-16", bytes, out);
    if (slice_starts_with(bytes, SLICE("\uFEFF")))
        bytes = slice_skip(bytes, strlen("\uFEFF"));
    if (!text_is_utf8(bytes))
        return memchr(bytes.data, 0, bytes.length) ? -EINVAL
                                                   : charset_convert("CP1252", bytes, out);
    buffer_append(out, bytes);
    return 0;
}
