/* `kaon init` copies the starter that comes with a built-in runtime. */
#include "cli/init.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "model/suggest.h"

#define LARGEST_FILE (16 * MIB)

static int is_visible(const struct dirent *entry)
{
    return !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..");
}

/* The names in a folder, sorted. The caller owns the array. */
static json_t *list_folder(const char *folder)
{
    json_t *names = json_array();
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        json_array_append_new(names, json_text(slice_of(entry->d_name)));
    }
    return names;
}

/* The caller frees it. */
static char *starter_path(const char *runtime)
{
    AUTO_FREE char *root = installation_path("runtimes");
    return xasprintf("%s/%s/starter", root, runtime);
}

json_t *init_starters(void)
{
    AUTO_FREE char *root = installation_path("runtimes");
    AUTO_JSON json_t *names = list_folder(root);
    json_t *offered = json_array(), *name;
    size_t i;
    json_array_foreach(names, i, name) {
        AUTO_FREE char *starter = starter_path(json_string_value(name));
        if (fs_is_folder(starter))
            json_array_append(offered, name);
    }
    return offered;
}

static int find_starter(const char *runtime, char **ret, struct error *err)
{
    AUTO_JSON json_t *offered = init_starters();
    struct suggestion suggestion = {.typed = runtime};
    size_t i;
    json_t *name;
    json_array_foreach(offered, i, name) {
        if (text_equal(json_string_value(name), runtime)) {
            *ret = starter_path(runtime);
            return 0;
        }
        suggest_offer(&suggestion, json_string_value(name));
    }
    if (suggestion.best)
        return usage_error(err, "there is no starter for \"%s\"; did you mean \"%s\"?", runtime,
                           suggestion.best);
    AUTO_FREE char *all = join(offered, ", ");
    return usage_error(err, "there is no starter for \"%s\"; there are %s", runtime,
                       *all ? all : "none");
}

/* Appends the path of each file below root/prefix, where prefix is empty or ends in a slash. */
static void gather_files(const char *root, const char *prefix, json_t *files)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", root, prefix);
    AUTO_JSON json_t *names = list_folder(folder);
    size_t i;
    json_t *name;
    json_array_foreach(names, i, name) {
        AUTO_FREE char *path = xasprintf("%s%s", folder, json_string_value(name));
        AUTO_FREE char *below = xasprintf("%s%s/", prefix, json_string_value(name));
        if (fs_is_folder(path))
            gather_files(root, below, files);
        else
            json_array_append_new(files, json_stringn(below, strlen(below) - 1));
    }
}

static char *path_in(const char *folder, const json_t *file)
{
    if (text_equal(folder, "."))
        return xstrdup(json_string_value(file));
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    return xasprintf("%s%s%s", folder, separator, json_string_value(file));
}

static int check_free(const char *path, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        return error_say(err, -EEXIST, "%s exists already, so nothing was written", path);
    return errno == ENOENT ? 0 : error_set(err, -errno, "write %s", path);
}

static int copy_file(const char *from, const char *to, struct error *err)
{
    AUTO_BUFFER struct buffer bytes = {0};
    const char *name = strrchr(to, '/');
    AUTO_FREE char *folder = name ? xstrndup(to, (size_t)(name - to)) : NULL;
    int r = fs_read_file(AT_FDCWD, from, LARGEST_FILE, &bytes, err);
    if (r == 0 && folder && *folder)
        r = fs_make_folders(AT_FDCWD, folder, 0777, err);
    if (r < 0)
        return r;

    mode_t mode = access(from, X_OK) == 0 ? 0777 : 0666;
    AUTO_CLOSE int file = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    r = file < 0 ? -errno : fs_write_all(file, buffer_slice(&bytes));
    return r < 0 ? error_set(err, r, "write %s", to) : 0;
}

/* As a shell must be given it. The caller frees it. */
static char *quote(const char *word)
{
    bool plain = true;
    struct buffer quoted = {0};
    buffer_append_byte(&quoted, '\'');
    for (const char *letter = word; *letter; letter++) {
        plain &= isalnum((unsigned char)*letter) || strchr("./_-", *letter);
        buffer_append(&quoted, *letter == '\'' ? SLICE("'\\''") : (struct slice){letter, 1});
    }
    buffer_append_byte(&quoted, '\'');
    AUTO_FREE char *text = buffer_take(&quoted);
    return plain ? xstrdup(word) : take_ptr(&text);
}

static int init(const struct arguments *arguments, struct error *err)
{
    const char *folder = arguments->word_count > 1 ? arguments->words[1] : ".";
    if (!*folder)
        return usage_error(err, "the folder's name is empty");
    AUTO_FREE char *starter = NULL;
    int r = find_starter(arguments->words[0], &starter, err);
    if (!starter)
        return r;

    AUTO_JSON json_t *files = json_array();
    gather_files(starter, "", files);
    for (size_t i = 0; i < json_array_size(files) && r == 0; i++) {
        AUTO_FREE char *to = path_in(folder, json_array_get(files, i));
        r = check_free(to, err);
    }
    for (size_t i = 0; i < json_array_size(files) && r == 0; i++) {
        AUTO_FREE char *from = path_in(starter, json_array_get(files, i));
        AUTO_FREE char *to = path_in(folder, json_array_get(files, i));
        r = copy_file(from, to, err);
        if (r == 0)
            print("%s", to);
    }
    AUTO_FREE char *word = quote(folder);
    if (r == 0)
        note("Try it with:\n  kaon run %s --watch", word);
    return r;
}

const struct command init_command = {
    .name = "init",
    .operands = "RUNTIME [FOLDER]",
    .least_words = 1,
    .most_words = 2,
    .summary = "Write a small function to start from",
    .details = "RUNTIME is a built-in one, such as python. FOLDER is the present one by default,\n"
               "and is made if need be. No file is ever replaced, and no server is needed.",
    .example = "kaon init python greeter",
    .run = init,
};
