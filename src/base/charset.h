/* charset.h: text in other encodings than UTF-8. Each appends UTF-8 to out, or gives -EINVAL and
 * leaves out as it was. */
#pragma once

#include "base/buffer.h"

/* charset is a name that iconv knows, such as "CP437". */
int charset_convert(const char *charset, struct slice bytes, struct buffer *out);

/* A text file as editors save it: UTF-8, with or without a byte-order mark, or UTF-16 with one.
 * Anything else without a NUL in it is taken for Windows-1252. */
int charset_decode_file(struct slice bytes, struct buffer *out);
