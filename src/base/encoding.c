#include "base/encoding.h"

#include <sodium.h>

static const unsigned char *bytes_of(struct slice slice)
{
    return (const unsigned char *)(slice.data ? slice.data : "");
}

char *hex_encode(struct slice bytes)
{
    size_t size = bytes.length * 2 + 1;
    return sodium_bin2hex(xmalloc(size), size, bytes_of(bytes), bytes.length);
}

char *base64_encode(struct slice bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.length, sodium_base64_VARIANT_ORIGINAL);
    return sodium_bin2base64(xmalloc(size), size, bytes_of(bytes), bytes.length,
                             sodium_base64_VARIANT_ORIGINAL);
}

static int decode_variant(struct slice text, int variant, const char *ignored, struct buffer *out)
{
    size_t length;
    unsigned char *room = (unsigned char *)buffer_reserve(out, text.length);
    if (sodium_base642bin(room, text.length, (const char *)bytes_of(text), text.length, ignored,
                          &length, NULL, variant) < 0)
        return -EINVAL;
    out->length += length;
    return 0;
}

int base64_decode(struct slice text, struct buffer *out)
{
    return decode_variant(text, sodium_base64_VARIANT_ORIGINAL, "\r\n", out);
}

int base64url_decode(struct slice text, struct buffer *out)
{
    return decode_variant(text, sodium_base64_VARIANT_URLSAFE_NO_PADDING, NULL, out);
}

int hex_decode(struct slice text, struct buffer *out)
{
    size_t length;
    unsigned char *room = (unsigned char *)buffer_reserve(out, text.length);
    if (sodium_hex2bin(room, text.length, (const char *)bytes_of(text), text.length, NULL, &length,
                       NULL) < 0)
        return -EINVAL;
    out->length += length;
    return 0;
}
