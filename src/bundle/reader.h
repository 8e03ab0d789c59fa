/* reader.h: goes through the entries of a zip or tar, with libarchive. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"
#include "base/slice.h"

struct reader;

/* Borrows fd, and leaves its offset alone. Use and close the reader on the calling thread. */
int reader_open(int fd, struct reader **ret, struct error *err);
void reader_close(struct reader **reader);
#define AUTO_READER CLEANUP(reader_close)

/* Returns 1 and lends the next entry, or 0 at a proper end. */
int reader_next(struct reader *reader, struct archive_entry **ret, struct error *err);

/* The present entry's name, as UTF-8 and with forward slashes if it comes from a zip. */
const char *reader_path(const struct reader *reader);

/* Returns 1 and lends the next piece of the present entry's contents, or 0 at their end. */
int reader_read(struct reader *reader, struct slice *ret, struct error *err);

/* How many bytes have been read so far, headers too, after a tar's decompression. */
int64_t reader_progress(const struct reader *reader);
