#include "native/opening.h"

#include <elf.h>
#include <fcntl.h>

#include "base/text.h"

#define UTF8_MARK SLICE("\uFEFF")

static const struct language languages[] = {
    {".sh", "bash", true}, {".bash", "bash", true}, {".py", "python3"}, {".js", "node"},
    {".mjs", "node"},      {".cjs", "node"},        {".rb", "ruby"},    {".pl", "perl"},
    {".php", "php", true}, {".lua", "lua"},
};

static const struct language *language_of(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(languages); i++)
        if (text_equal(strrchr(path, '.'), languages[i].extension))
            return &languages[i];
    return NULL;
}

/* Enough of UTF-16 to read a #! line: it drops the mark and the zero bytes. */
static struct slice narrow(char *bytes, size_t count)
{
    size_t length = 0;
    for (size_t i = 2; i < count; i++)
        if (bytes[i])
            bytes[length++] = bytes[i];
    return (struct slice){bytes, length};
}

struct opening opening_read(const char *path)
{
    char bytes[OPENING_SIZE];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, bytes, sizeof bytes);
    struct slice text = {bytes, (size_t)MAX(got, 0)};

    struct opening opening = {
        .language = language_of(path),
        .is_compiled = slice_starts_with(text, SLICE(ELFMAG)),
        .is_wide = slice_starts_with(text, SLICE("\xff\xfe")) ||
                   slice_starts_with(text, SLICE("\xfe\xff")),
    };
    opening.has_mark = opening.is_wide || slice_starts_with(text, UTF8_MARK);
    if (opening.has_mark)
        text = opening.is_wide ? narrow(bytes, text.length) : slice_skip(text, UTF8_MARK.length);

    struct slice line = slice_split(&text, '\n');
    line = slice_split(&line, '\r');
    /* The second is an attribute, in Rust. */
    if (slice_starts_with(line, SLICE("#!")) && !slice_starts_with(line, SLICE("#!["))) {
        line = slice_trim(slice_skip(line, 2));
        memcpy(opening.shebang, line.data, line.length);
    }
    return opening;
}
