/* kaon-tidy, a build step: makes every program in or below the working folder run as if it had been
 * saved on Linux. Each gets its execute bits; a script loses its byte-order mark and its CRLFs. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/charset.h"
#include "base/fs.h"
#include "native/opening.h"

enum { LARGEST_SCRIPT = 16 * MIB, OPEN_FOLDERS = 16 };

/* A CR by itself ends a line only in a file with no other line ends. */
static void mend_line_ends(struct buffer *text)
{
    char lone_return = memchr(text->data, '\n', text->length) ? '\r' : '\n';
    size_t length = 0;
    for (size_t i = 0; i < text->length; i++) {
        if (text->data[i] != '\r')
            text->data[length++] = text->data[i];
        else if (i + 1 < text->length && text->data[i + 1] != '\n')
            text->data[length++] = lone_return;
    }
    text->length = length;
}

static int rewrite(const char *path, const struct opening *opening, struct error *err)
{
    AUTO_BUFFER struct buffer saved = {0};
    int r = fs_read_file(AT_FDCWD, path, LARGEST_SCRIPT, &saved, err);
    if (r < 0)
        return r == -EFBIG ? 0 : r; /* That is an archive behind a script. */

    AUTO_BUFFER struct buffer text = {0};
    if (!opening->has_mark)
        buffer_append(&text, buffer_slice(&saved));
    else if (charset_decode_file(buffer_slice(&saved), &text) < 0)
        return error_say(err, -EINVAL, "%s has a byte-order mark, but is not valid text", path);
    if (!text.length || memchr(text.data, '\0', text.length))
        return 0;
    mend_line_ends(&text);
    if (slice_equal(buffer_slice(&text), buffer_slice(&saved)))
        return 0;
    return fs_replace_file(AT_FDCWD, path, 0755, buffer_slice(&text), err);
}

/* Other files are data, such as the scripts of a web page, and must keep their bytes. */
static int tidy_file(const char *path, mode_t mode, struct error *err)
{
    struct opening opening = opening_read(path);
    const struct language *language = opening.language;
    bool is_script = opening.shebang[0] || (language && (language->is_fussy || opening.is_wide));
    if (!is_script && !opening.is_compiled)
        return 0;
    if (chmod(path, mode | 0555) < 0)
        return error_set(err, -errno, "make %s executable", path);
    return opening.is_compiled ? 0 : rewrite(path, &opening, err);
}

static int visit(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)place;
    struct error err;
    if (kind != FTW_F || tidy_file(path, status->st_mode & ALLPERMS, &err) == 0)
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}

int main(void)
{
    int r = nftw(".", visit, OPEN_FOLDERS, FTW_PHYS);
    if (r < 0)
        perror("read the source");
    return r != 0;
}
