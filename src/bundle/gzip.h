/* gzip.h: checks a gzip file against its own checksums, which libarchive skips. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* -EINVAL if it is damaged. Any other kind of file passes, and so does whatever comes after
 * most_bytes of contents. Borrows fd, and leaves its offset alone. */
int gzip_verify(int fd, int64_t most_bytes, struct error *err);
