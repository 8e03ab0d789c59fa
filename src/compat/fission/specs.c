/* The two kinds that only a folder of specs has, and that no cluster ever sees. */
#include <glob.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/text.h"
#include "bundle/ignore.h"
#include "compat/fission/fission.h"

#define USUAL_FOLDER "specs"

/* Paths. Those that are not const are for the caller to free. */

static char *folder_of(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    return xstrdup(dirname(copy));
}

static char *path_in(const char *folder, const char *path)
{
    if (path[0] == '/' || text_equal(folder, "."))
        return xstrdup(path);
    return xasprintf("%s/%s", folder, path);
}

static const char *last_segment(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_dots(const char *name)
{
    return text_equal(name, ".") || text_equal(name, "..");
}

static char *parent_of(const char *folder)
{
    return is_dots(last_segment(folder)) ? path_in(folder, "..") : folder_of(folder);
}

/* DeploymentConfig */

static bool stands_with(const struct foreign *config, const struct foreign *other)
{
    if (!config->origin.file || !other->origin.file)
        return other->given && config->origin.file == other->origin.file;
    if (config->origin.file == other->origin.file)
        return true;
    AUTO_FREE char *folder = folder_of(config->origin.file);
    AUTO_FREE char *prefix = xasprintf("%s/", folder);
    if (text_equal(folder, "."))
        return other->origin.file[0] != '/';
    return slice_starts_with(slice_of(other->origin.file), slice_of(prefix));
}

void fission_translate_deployment(struct foreign *config)
{
    const char *uid = field_text(config->root, "uid", NULL);
    for (const struct foreign_kind *kind = platform_fission.kinds; uid && kind->name; kind++) {
        struct foreign *other;
        for (size_t at = 0; (other = foreign_next(config, &platform_fission, kind->name, &at));) {
            if (!stands_with(config, other))
                continue;
            json_object_set_new(other->annotations, "fission-name", json_string(config->name));
            json_object_set_new(other->annotations, "fission-uid", json_string(uid));
            json_object_set_new(other->labels, LABEL_FISSION_UID, json_string(uid));
        }
    }
}

/* ArchiveUploadSpec */

static bool is_specs_folder(const char *folder)
{
    AUTO_FREE char *config = path_in(folder, FISSION_CONFIG_FILE);
    return text_equal(last_segment(folder), USUAL_FOLDER) || access(config, F_OK) == 0;
}

/* The folder of specs that an object's file is in, at any depth, which the caller frees. NULL if
 * it is a file by itself. */
static char *find_specs_folder(const struct import_origin *origin)
{
    AUTO_FREE char *folder = folder_of(origin->file);
    for (;;) {
        AUTO_FREE char *above = folder_of(folder);
        bool was_asked_for = origin->folder && strlen(folder) <= strlen(origin->folder);
        if (was_asked_for || is_specs_folder(folder))
            return take_ptr(&folder);
        if (text_equal(above, folder))
            return NULL;
        replace_string(&folder, above);
    }
}

static char *escape_glob(const char *text)
{
    struct buffer escaped = {0};
    for (; *text; text++) {
        if (strchr("*?[\\", *text))
            buffer_append_byte(&escaped, '\\');
        buffer_append_byte(&escaped, *text);
    }
    return buffer_take(&escaped);
}

/* Go's wildcards match hidden files, but not the . and .. that glob would then offer. */
static void *open_folder(const char *path)
{
    return opendir(path);
}

static struct dirent *next_entry(void *folder)
{
    return fs_next_entry(folder);
}

static void close_folder(void *folder)
{
    closedir(folder);
}

/* Returns how many matched. Each lands at the root under its base name. */
static size_t add_matches(const char *root, const char *written, json_t *parts)
{
    AUTO_FREE char *escaped = escape_glob(root);
    AUTO_FREE char *pattern = path_in(escaped, written);
    for (size_t length = strlen(pattern); length > 1 && pattern[length - 1] == '/';)
        pattern[--length] = '\0';
    CLEANUP(globfree)
    glob_t found = {.gl_opendir = open_folder,
                    .gl_readdir = next_entry,
                    .gl_closedir = close_folder,
                    .gl_stat = stat,
                    .gl_lstat = lstat};
    glob(pattern, GLOB_PERIOD | GLOB_ALTDIRFUNC, NULL, &found);

    size_t before = json_array_size(parts);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const char *name = is_dots(last_segment(path)) ? "." : last_segment(path);
        if (!ignore_is_clutter(name) || text_equal(name, last_segment(pattern)))
            json_array_append_new(parts, json_pack("{so so}", "name", json_text(slice_of(name)),
                                                   "path", json_text(slice_of(path))));
    }
    return json_array_size(parts) - before;
}

/* Where the globs start, which the caller frees: beside the folder of specs, or else beside the
 * file itself. */
static char *find_root(struct foreign *archive)
{
    const char *written = field_text(archive->root, "rootdir", NULL);
    AUTO_FREE char *root = xstrdup(".");
    if (archive->origin.file) {
        AUTO_FREE char *specs = find_specs_folder(&archive->origin);
        free(root);
        root = specs ? parent_of(specs) : folder_of(archive->origin.file);
    }
    return written ? path_in(root, written) : take_ptr(&root);
}

bool fission_archive_match(struct foreign *archive, json_t *parts)
{
    AUTO_FREE char *root = find_root(archive);
    FIELD_FOR_ITEMS(pattern, archive->root, "include") {
        const char *text = field_text(pattern, "", NULL);
        if (text && add_matches(root, text, parts) == 0)
            field_warn(pattern, "", "nothing in %s matches %s",
                       text_equal(root, ".") ? "this folder" : root, text);
    }
    if (json_array_size(parts) == 0)
        field_fault(archive->root, "include", "matches no file");
    return !archive->failed;
}

struct foreign *fission_archive_find(const struct foreign *package, const char *name)
{
    struct foreign *found = foreign_find(package, &platform_fission, "ArchiveUploadSpec",
                                         package->options->namespace, name);
    if (!found || !package->origin.file || found->origin.file == package->origin.file)
        return found;

    /* Several folders of specs may each have one of that name. */
    AUTO_FREE char *own = find_specs_folder(&package->origin);
    struct foreign *other;
    for (size_t at = 0;
         (other = foreign_next(package, &platform_fission, "ArchiveUploadSpec", &at));) {
        if (!text_equal(other->name, name) || !other->origin.file)
            continue;
        AUTO_FREE char *folder = find_specs_folder(&other->origin);
        if (text_equal(folder, own))
            return other;
    }
    return found;
}

/* Its globs are matched only if a Package cites it. */
void fission_translate_archive(struct foreign *archive)
{
    field_skip(archive->root, "include");
    field_skip(archive->root, "rootdir");
    field_decline(archive->root, "exclude", "Fission does not apply it either");
}
