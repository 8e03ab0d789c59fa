/* output.h: writes to the function's log, with each line tied to its call. Any thread. */
#pragma once

#include "base/slice.h"

/* fd is 1 or 2. request_id is NULL for text that belongs to no call. */
void output_write(int fd, const char *request_id, struct slice text);

/* One entry on descriptor 2. */
void output_say(const char *request_id, const char *format, ...) PRINTF_LIKE(2, 3);
