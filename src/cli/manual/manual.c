#include "cli/manual/manual.h"

#include "base/fs.h"

/* Leaves page empty. */
static int save(const char *folder, const char *name, int section, struct buffer *page,
                struct error *err)
{
    AUTO_FREE char *text = buffer_take(page);
    AUTO_FREE char *path = xasprintf("%s/%s.%d", folder, name, section);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    int r = fd < 0 ? -errno : fs_write_all(fd, slice_of(text));
    return r < 0 ? error_set(err, r, "write %s", path) : 0;
}

static int write_commands(const char *folder, struct error *err)
{
    AUTO_BUFFER struct buffer page = {0};
    manual_write_overview(&page);
    int r = save(folder, "kaon", 1, &page, err);
    for (const struct command *const *command = commands; *command && r == 0; command++) {
        if (!(*command)->summary)
            continue;
        AUTO_FREE char *name = manual_page_name(*command);
        manual_write_command(&page, *command);
        r = save(folder, name, 1, &page, err);
    }
    return r;
}

static int write_settings(const char *source, const char *folder, struct error *err)
{
    AUTO_BUFFER struct buffer markdown = {0};
    AUTO_BUFFER struct buffer page = {0};
    int r = fs_read_file(AT_FDCWD, source, MIB, &markdown, err);
    if (r < 0)
        return r;
    r = manual_write_settings(&page, buffer_slice(&markdown), err);
    return r < 0 ? error_wrap(err, r, "%s", source) : save(folder, SETTINGS_PAGE, 5, &page, err);
}

static int write_pages(const struct arguments *arguments, struct error *err)
{
    const char *man1 = arguments->words[1], *man5 = arguments->words[2];
    int r = fs_make_folders(AT_FDCWD, man1, 0755, err);
    if (r == 0)
        r = fs_make_folders(AT_FDCWD, man5, 0755, err);
    if (r == 0)
        r = write_commands(man1, err);
    return r < 0 ? r : write_settings(arguments->words[0], man5, err);
}

const struct command man_pages_command = {
    .name = "man-pages",
    .operands = "SETTINGS.md MAN1 MAN5",
    .least_words = 3,
    .most_words = 3,
    .details = "Writes the man pages into the two folders. The build runs this.",
    .run = write_pages,
};
