#include "model/token.h"

#include "base/alloc.h"
#include "base/fs.h"

enum { SHORTEST_TOKEN = 16 };

int token_read(const char *path, char **ret, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, 4 * KIB, &text, err);
    if (r < 0)
        return r;

    const char *start = buffer_string(&text);
    struct slice token = {start, strcspn(start, "\r\n")};
    if (slice_starts_with(token, SLICE("\uFEFF")))
        token = slice_skip(token, SLICE("\uFEFF").length);
    token = slice_trim(token);
    if (token.length < SHORTEST_TOKEN)
        return error_say(err, -EINVAL, "%s holds fewer than %d characters", path, SHORTEST_TOKEN);
    *ret = xstrndup(token.data, token.length);
    return 0;
}
