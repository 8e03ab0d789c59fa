/* encoding.h: bytes as text. The caller frees each returned string. */
#pragma once

#include "base/buffer.h"

char *hex_encode(struct slice bytes);
char *base64_encode(struct slice bytes);

/* Appends the bytes to out. -EINVAL, with out unchanged, unless text is padded standard base64. */
int base64_decode(struct slice text, struct buffer *out);

/* The same for the alphabet of URLs without padding, and for hex digits in either case. */
int base64url_decode(struct slice text, struct buffer *out);
int hex_decode(struct slice text, struct buffer *out);
