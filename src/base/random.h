/* random.h: unpredictable bytes from the kernel. */
#pragma once

#include <stddef.h>

void random_fill(void *bytes, size_t count);

/* count random bytes as lower-case hex. The caller frees the result. */
char *random_hex(size_t count);
