#include "bundle/harvest.h"

#include <sys/stat.h>

#include "base/fs.h"
#include "base/text.h"

#define LARGEST_INPUTS MIB

int harvest_pack(int root, const char *layer, const struct bundle_limits *limits,
                 const char *scratch, int *ret_bundle, struct error *err)
{
    AUTO_CLOSE int bundle = -1;
    int r = fs_open_temporary(scratch, &bundle, err);
    if (r < 0)
        return r;

    struct stat status;
    if (layer && fstatat(root, layer, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISDIR(status.st_mode))
        r = error_say(err, -ENOTDIR, "%s is not a folder", layer);
    else
        r = bundle_pack_exactly(root, layer, limits, bundle, err);

    if (r == -ENODATA && layer)
        close_fd(&bundle);
    else if (r < 0)
        return error_wrap(err, r, "its output cannot be deployed");
    *ret_bundle = take_fd(&bundle);
    return 0;
}

json_t *harvest_inputs(int folder, const char *root)
{
    AUTO_CLOSE int file = openat(folder, "inputs", O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 && errno == ENOENT)
        return json_array();

    /* If we cannot tell what the step read, it may have read everything. */
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    if (file < 0 || fs_read_all(file, LARGEST_INPUTS, &text, &ignored) < 0 ||
        !text_is_utf8(buffer_slice(&text)))
        return json_pack("[s]", ".");

    json_t *inputs = json_array();
    for (struct slice rest = buffer_slice(&text); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        line = slice_split(&line, '\r');
        AUTO_FREE char *path = xstrndup(line.data, line.length);
        if (fs_path_within(path, root))
            json_array_append_new(inputs, json_sprintf(".%s", path + strlen(root)));
        else if (path[0] && path[0] != '/')
            json_array_append_new(inputs, json_string(path));
    }
    return inputs;
}
