#include "native/script.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "native/opening.h"

bool script_is_runnable(const char *path)
{
    struct opening opening = opening_read(path);
    return opening.is_compiled || opening.shebang[0] || opening.language;
}

char *script_find_program(const char *name)
{
    if (strchr(name, '/'))
        return fs_is_program(name) ? xstrdup(name) : NULL;
    for (struct slice rest = slice_of(getenv("PATH") ?: ""); rest.length;) {
        struct slice folder = slice_split(&rest, ':');
        AUTO_FREE char *path = xasprintf("%.*s/%s", SLICE_ARGS(folder), name);
        if (fs_is_program(path))
            return take_ptr(&path);
    }
    return NULL;
}

static int append_interpreter(const char *path, struct slice name, json_t *words, struct error *err)
{
    AUTO_FREE char *wanted = xstrndup(name.data, name.length);
    AUTO_FREE char *found = script_find_program(wanted);
    if (!found)
        return error_say(err, -ENOENT,
                         "%s needs the interpreter %s, which is not installed where functions "
                         "can see it (under /usr, on the server)",
                         path, wanted);
    json_array_append_new(words, json_string_nocheck(found));
    return 0;
}

static struct slice take_word(struct slice *text)
{
    size_t length = 0;
    while (length < text->length && text->data[length] != ' ' && text->data[length] != '\t')
        length++;
    struct slice word = {text->data, length};
    *text = slice_trim(slice_skip(*text, length));
    return word;
}

/* `env NAME` is resolved here, once, which checks NAME and saves each call a program. */
static int append_shebang(const char *path, struct slice line, json_t *words, struct error *err)
{
    struct slice name = take_word(&line);
    if (slice_equal(name, SLICE("/usr/bin/env")) || slice_equal(name, SLICE("/bin/env"))) {
        struct slice rest = slice_starts_with(line, SLICE("-S")) ? slice_skip(line, 2) : line;
        rest = slice_trim(rest);
        bool is_plain = rest.length && rest.data[0] != '-' && !strpbrk(rest.data, "=\"'\\$");
        if (is_plain) {
            int r = append_interpreter(path, take_word(&rest), words, err);
            while (rest.length) {
                struct slice word = take_word(&rest);
                json_array_append_new(words, json_stringn_nocheck(word.data, word.length));
            }
            return r;
        }
    }
    int r = append_interpreter(path, name, words, err);
    if (line.length) /* As the kernel has it, the rest is one argument. */
        json_array_append_new(words, json_stringn_nocheck(line.data, line.length));
    return r;
}

/* A program from another machine would otherwise fail at each call, as "No such file". */
static int check_compiled(const char *path, struct error *err)
{
    extern const ElfW(Ehdr) __ehdr_start; /* NOLINT: the linker's name for our own header */
    ElfW(Ehdr) header;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        header.e_machine != __ehdr_start.e_machine)
        return error_say(err, -ENOEXEC, "%s was compiled for another kind of processor", path);

    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        char loader[OPENING_SIZE] = "";
        off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, offset) == sizeof segment &&
            segment.p_type == PT_INTERP &&
            pread(fd, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0 &&
            !fs_is_program(loader))
            return error_say(err, -ENOENT,
                             "%s needs the loader %s, which the server lacks; link it statically",
                             path, loader);
    }
    return fs_is_program(path) ? 0 : error_say(err, -EACCES, "%s lacks its execute bit", path);
}

static int append_runner(const char *path, json_t *words, struct error *err)
{
    struct opening opening = opening_read(path);
    const struct language *language = opening.language;
    if (opening.is_compiled)
        return check_compiled(path, err);
    if (opening.shebang[0])
        return append_shebang(path, slice_of(opening.shebang), words, err);
    if (language)
        return append_interpreter(path, slice_of(language->interpreter), words, err);
    if (!strchr(basename(path), '.'))
        return append_interpreter(path, SLICE("/bin/sh"), words, err);
    return error_say(err, -ENOEXEC,
                     "%s is not a program for Linux: start it with a #! line, or make the handler "
                     "the command that runs it",
                     path);
}

int script_append_command(const char *path, json_t *words, struct error *err)
{
    int r = append_runner(path, words, err);
    if (r < 0)
        return r;
    AUTO_FREE char *folder = get_current_dir_name();
    AUTO_FREE char *whole = *path == '/' ? xstrdup(path) : xasprintf("%s/%s", folder ?: ".", path);
    json_array_append_new(words, json_string_nocheck(whole));
    return 0;
}
