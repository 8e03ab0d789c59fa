/* Finds the files that hold manifests, and the objects in them. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/charset.h"
#include "bundle/ignore.h"
#include "cli/input.h"
#include "cli/manifests.h"
#include "compat/import.h"

#define LARGEST_FILE (64 * MIB)

/* Names the files below its folder that are not to be read, as .gitignore would. */
#define SPECS_IGNORE_FILE ".specignore"

enum { DEEPEST_FOLDER = 16 };

struct manifest_file {
    struct list_node node;
    char *path;
    struct yaml_file yaml;
};

struct reading {
    struct manifests *manifests;
    const char *folder; /* that was asked for, or NULL */
    struct ignore ignore;
};

/* A document may also be a list of objects, bare or as `kaon get -o json` prints it. */
static const json_t *list_in(const json_t *value)
{
    const json_t *list = json_is_array(value) ? value : json_at(value, "items");
    return json_is_array(list) ? list : NULL;
}

/* What generators leave where they had nothing to write. */
static bool is_blank(const json_t *value)
{
    return json_is_null(value) || (json_is_object(value) && json_object_size(value) == 0) ||
           json_is_null(json_at(value, "items"));
}

static void add_document(struct reading *reading, const char *file,
                         const struct yaml_document *document)
{
    struct place place = {.file = file, .document = document};
    const json_t *list = list_in(document->value);
    if (!list && !is_blank(document->value))
        manifests_add(reading->manifests, document->value, place, reading->folder);

    size_t i;
    json_t *value;
    json_array_foreach(list, i, value) {
        snprintf(place.within, sizeof place.within, "%s%zu.",
                 list == document->value ? "" : "items.", i);
        if (!is_blank(value))
            manifests_add(reading->manifests, value, place, reading->folder);
    }
}

/* Folders hold other YAML and JSON too, and some, such as tsconfig.json, does not even parse. */
static bool could_be_manifest(struct slice bytes)
{
    AUTO_BUFFER struct buffer text = {0};
    return charset_decode_file(bytes, &text) < 0 || strstr(buffer_string(&text), "apiVersion") ||
           strstr(text.data, "kind") || strstr(text.data, "Kind");
}

static bool is_meant_as_manifest(const struct yaml_file *yaml)
{
    for (size_t i = 0; i < yaml->count; i++) {
        const json_t *value = yaml->documents[i].value;
        if (list_in(value))
            value = json_array_get(list_in(value), 0);
        if (json_at(value, "apiVersion") || json_at(value, "kind") || import_claims(value, NULL))
            return true;
    }
    return false;
}

static void read_file(struct reading *reading, const char *path, bool named)
{
    struct manifest_file *file = xcalloc(1, sizeof *file);
    file->path = xstrdup(text_equal(path, "-") ? "(standard input)" : path);
    list_append(&reading->manifests->files, &file->node);

    AUTO_BUFFER struct buffer text = {0};
    struct error err;
    int r = input_read(path, LARGEST_FILE, &text, &err);
    if (r == 0 && !named && !could_be_manifest(buffer_slice(&text)))
        return;
    if (r < 0 || yaml_read(file->path, buffer_slice(&text), &file->yaml, &err) < 0) {
        manifests_fault(reading->manifests, err.message);
        return;
    }
    if (named || is_meant_as_manifest(&file->yaml))
        for (size_t i = 0; i < file->yaml.count; i++)
            add_document(reading, file->path, &file->yaml.documents[i]);
}

static bool has_manifest_extension(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0 ||
                   strcasecmp(dot, ".json") == 0);
}

static bool holds_code(const struct reading *reading, const char *folder)
{
    AUTO_FREE char *real = realpath(folder, NULL);
    return real && map_get(&reading->manifests->code_folders, slice_of(real));
}

static int is_worth_reading(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !text_equal(entry->d_name, "node_modules");
}

static void read_ignore_file(struct reading *reading, const char *prefix)
{
    AUTO_FREE char *path = xasprintf("%s" SPECS_IGNORE_FILE, prefix);
    AUTO_BUFFER struct buffer text = {0};
    struct error err;
    if (access(path, F_OK) < 0)
        return;
    int r = fs_read_file(AT_FDCWD, path, IGNORE_MOST_BYTES, &text, &err);
    if (r == 0 && ignore_add(&reading->ignore, slice_of(prefix), buffer_slice(&text), &err) < 0)
        r = error_say(&err, -EINVAL, "%s is not text, or has too many rules", path);
    if (r < 0)
        manifests_fault(reading->manifests, err.message);
}

static bool is_ignored(const struct reading *reading, const char *path, enum ignore_subject subject)
{
    return reading->ignore.count && ignore_excludes(&reading->ignore, path, subject);
}

/* Files come before folders, so that those which hold functions' code are known and passed over. */
static void read_folder(struct reading *reading, const char *folder, int depth)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_worth_reading, versionsort);
    struct error err;
    if (count < 0 || depth > DEEPEST_FOLDER) {
        error_set(&err, count < 0 ? -errno : -ELOOP, "read %s", folder);
        manifests_fault(reading->manifests, err.message);
    }

    AUTO_FREE char *prefix =
        xasprintf("%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
    size_t outer_rules = reading->ignore.count;
    read_ignore_file(reading, prefix);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = xasprintf("%s%s", prefix, entries[i]->d_name);
        if (has_manifest_extension(path) && !fs_is_folder(path) &&
            !is_ignored(reading, path, IGNORE_FILE_OR_LINK))
            read_file(reading, path, false);
    }
    bool descend = depth <= DEEPEST_FOLDER && !holds_code(reading, folder);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path = xasprintf("%s%s", prefix, entry->d_name);
        struct stat status;
        if (descend && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
            !holds_code(reading, path) && !is_ignored(reading, path, IGNORE_FOLDER))
            read_folder(reading, path, depth + 1);
    }
    ignore_keep(&reading->ignore, outer_rules);
}

void manifests_read(struct manifests *manifests, const char *path)
{
    struct reading reading = {.manifests = manifests, .folder = fs_is_folder(path) ? path : NULL};
    if (reading.folder)
        read_folder(&reading, path, 0);
    else
        read_file(&reading, path, true);
    map_release(&manifests->code_folders);
}

void manifests_release_files(struct manifests *manifests)
{
    LIST_FOR_EACH(file, &manifests->files, struct manifest_file, node) {
        yaml_release(&file->yaml);
        free(file->path);
        free(file);
    }
}
