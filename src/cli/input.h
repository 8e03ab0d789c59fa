/* input.h: a file that the user names. */
#pragma once

#include "base/fs.h"
#include "base/text.h"

/* Appends the file, or standard input for "-", to out. -EFBIG past limit bytes. */
static inline int input_read(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    if (!text_equal(path, "-"))
        return fs_read_file(AT_FDCWD, path, limit, out, err);
    int r = fs_read_all(STDIN_FILENO, limit, out, err);
    return r < 0 ? error_wrap(err, r, "read standard input") : 0;
}
