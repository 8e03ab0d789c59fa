/* percent.h: the %XX escapes of URLs. */
#pragma once

#include "base/buffer.h"

/* Appends no more bytes than text has. -EINVAL, with out unchanged, for a broken escape or %00. */
int percent_decode(struct slice text, struct buffer *out);

/* Appends bytes, escaping all but letters, digits and "-._~". */
void percent_encode(struct slice bytes, struct buffer *out);
