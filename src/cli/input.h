/* input.h: a file or folder that the user names. */
#pragma once

#include <sys/stat.h>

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

/* Follows links. */
static inline bool input_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
