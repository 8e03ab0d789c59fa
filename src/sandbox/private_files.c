#include "sandbox/private_files.h"

#include <libgen.h>

#include "base/encoding.h"
#include "base/fs.h"

static int write_file(int folder, const char *path, const char *encoded, mode_t mode,
                      struct error *err)
{
    AUTO_BUFFER struct buffer contents = {0};
    if (!encoded || base64_decode(slice_of(encoded), &contents) < 0)
        return error_say(err, -EINVAL, "the contents of /%s are not base64", path);

    AUTO_FREE char *copy = xstrdup(path);
    int r = fs_make_folders(folder, dirname(copy), mode, err);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = openat(folder, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode & 0666);
    r = fd < 0 ? -errno : fs_write_all(fd, buffer_slice(&contents));
    return r < 0 ? error_set(err, r, "write /%s", path) : 0;
}

int private_files_write(int folder, json_t *files, enum privacy privacy, struct error *err)
{
    mode_t mode = privacy == PRIVATE_TO_USER ? 0700 : 0755;
    const char *path;
    json_t *encoded;
    json_object_foreach(files, path, encoded) {
        int r = write_file(folder, path, json_string_value(encoded), mode, err);
        if (r < 0)
            return r;
    }
    return 0;
}
