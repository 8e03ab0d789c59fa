#include "cli/parts.h"

#include "base/digest.h"
#include "base/encoding.h"
#include "base/fs.h"
#include "base/text.h"
#include "cli/output.h"
#include "client/download.h"

static char *describe(const json_t *part)
{
    if (json_at(part, "url"))
        return download_describe(json_text_at(part, "url", ""));
    return xstrdup(json_text_at(part, "path", json_text_at(part, "name", "")));
}

char *parts_describe(const json_t *parts)
{
    AUTO_FREE char *first = describe(json_array_get(parts, 0));
    int64_t others = (int64_t)json_array_size(parts) - 1;
    if (others == 0)
        return take_ptr(&first);
    return xasprintf("%s and %s", first, counted(others, "other part").text);
}

/* Writes to file the contents of a part that has no path. */
static int fetch(const json_t *part, int64_t limit, int file, struct error *err)
{
    const char *url = json_text_at(part, "url", NULL);
    if (url)
        return download(url, limit, file, err);

    AUTO_BUFFER struct buffer bytes = {0};
    buffer_append(&bytes, slice_of(json_text_at(part, "inline", "")));
    int r = base64_decode(slice_of(json_text_at(part, "base64", "")), &bytes);
    if (r == 0)
        r = fs_write_all(file, buffer_slice(&bytes));
    return r < 0 ? error_set(err, r, "keep a temporary copy") : 0;
}

static int open_part(const json_t *part, int64_t limit, int *ret, struct error *err)
{
    const char *path = json_text_at(part, "path", NULL);
    if (path) {
        /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
        *ret = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        return *ret < 0 ? error_set(err, -errno, "cannot be opened") : 0;
    }
    AUTO_CLOSE int file = -1;
    int r = fs_open_temporary(NULL, &file, err);
    if (r == 0)
        r = fetch(part, limit, file, err);
    if (r == 0)
        *ret = take_fd(&file);
    return r;
}

static int verify(int file, const char *expected, struct error *err)
{
    struct digest actual;
    int r = digest_file(file, &actual, err);
    if (r == 0 && !text_equal(actual.text, expected))
        return error_say(err, -EBADMSG, "its checksum is %s, not %s", actual.text, expected);
    return r;
}

static int add(struct bundle_draft *draft, const json_t *part, int64_t limit, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    int r = open_part(part, limit, &fd, err);
    if (r == 0 && json_at(part, "checksum"))
        r = verify(fd, json_text_at(part, "checksum", ""), err);
    if (r < 0)
        return r;
    struct bundle_part opened = {json_text_at(part, "name", ""), fd,
                                 json_bool_at(part, "unpack", false)};
    return bundle_draft_add(draft, opened, err);
}

int parts_pack(const json_t *parts, const struct bundle_limits *limits, int out, struct error *err)
{
    AUTO_BUNDLE_DRAFT struct bundle_draft *draft = NULL;
    int r = bundle_draft_new(limits, &draft, err);
    for (size_t i = 0; i < json_array_size(parts) && r == 0; i++) {
        const json_t *part = json_array_get(parts, i);
        AUTO_FREE char *description = describe(part);
        r = add(draft, part, limits->bytes, err);
        if (r < 0)
            error_wrap(err, r, "%s", description);
    }
    return r < 0 ? r : bundle_draft_write(draft, out, err);
}
