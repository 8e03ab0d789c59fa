#include "builder/kubernetes/luggage.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/random.h"
#include "builder/places.h"
#include "bundle/bundle.h"
#include "model/pod.h"

enum { DEEPEST = 16 }; /* links are followed, and may go round */

struct packing {
    const struct role *role;
    struct bundle_limits room;
};

static bool overlap(const char *path, const char *folder)
{
    return folder && (fs_path_within(path, folder) || fs_path_within(folder, path));
}

static bool may_be_read(const struct role *role, const char *path)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    return real_path && places_may_show(role, real_path) &&
           !overlap(real_path, role->keys_folder) && !overlap(real_path, "/var/run/secrets") &&
           !overlap(real_path, "/run/secrets") && !overlap(real_path, getenv("KUBECONFIG"));
}

static bool may_be_covered(const struct role *role, const char *path)
{
    static const char *const needed[] = {"/bin",     "/lib",           "/lib64",  "/usr/bin",
                                         "/usr/lib", "/usr/local/bin", POD_SHARED};
    for (size_t i = 0; i < ARRAY_LEN(needed); i++)
        if (fs_path_within(needed[i], path))
            return false;
    return places_may_show(role, path) && !strchr(path, ':');
}

/* A file that cannot be read is passed over, as the tools themselves would. */
static int copy_file(const char *source, const char *target, const struct stat *status,
                     struct error *err)
{
    AUTO_CLOSE int from = open(source, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return 0;
    AUTO_FREE char *copy = xstrdup(target);
    int r = fs_make_folders(AT_FDCWD, dirname(copy), 0700, err);
    if (r < 0)
        return r;
    AUTO_CLOSE int to =
        open(target, O_WRONLY | O_CREAT | O_CLOEXEC, 0600 | (status->st_mode & S_IXUSR));
    r = to < 0 ? -errno : fs_copy(from, to);
    return r < 0 ? error_set(err, r, "copy %s for the build", source) : 0;
}

static int copy_any(struct packing *packing, const char *source, const char *target, int depth,
                    struct error *err)
{
    struct stat status;
    if (depth > DEEPEST || !may_be_read(packing->role, source) || stat(source, &status) < 0)
        return 0;
    packing->room.bytes -= status.st_size;
    if (--packing->room.files < 0 || packing->room.bytes < 0)
        return error_say(err, -EFBIG,
                         "the files that the builder's settings name, such as %s, are more than a "
                         "bundle may hold (maxBundle, maxBundleFiles)",
                         source);
    if (S_ISREG(status.st_mode))
        return copy_file(source, target, &status, err);

    int r = 0;
    AUTO_FOLDER DIR *folder = opendir(source);
    for (struct dirent *entry; r == 0 && folder && (entry = fs_next_entry(folder));) {
        AUTO_FREE char *inner_source = xasprintf("%s/%s", source, entry->d_name);
        AUTO_FREE char *inner_target = xasprintf("%s/%s", target, entry->d_name);
        /* A ConfigMap's volume has every file twice more, in folders named like this. */
        if (!slice_starts_with(slice_of(entry->d_name), SLICE("..")))
            r = copy_any(packing, inner_source, inner_target, depth + 1, err);
    }
    return r;
}

static char *without_last_slashes(const json_t *path)
{
    struct slice text = slice_of(json_string_value(path));
    while (text.length > 1 && text.data[text.length - 1] == '/')
        text.length--;
    return xstrndup(text.data, text.length);
}

/* An array of the paths to mount, of which none lies within another. */
static json_t *choose_paths(const struct role *role, const json_t *named)
{
    json_t *chosen = json_array();
    for (size_t i = 0; i < json_array_size(named); i++) {
        AUTO_FREE char *path = without_last_slashes(json_array_get(named, i));
        struct stat status;
        bool is_wanted =
            may_be_covered(role, path) && may_be_read(role, path) && stat(path, &status) == 0;
        for (size_t j = json_array_size(chosen); is_wanted && j-- > 0;) {
            const char *other = json_text_at(json_array_get(chosen, j), "path", "");
            if (fs_path_within(path, other))
                is_wanted = false;
            else if (fs_path_within(other, path))
                json_array_remove(chosen, j);
        }
        if (is_wanted)
            json_array_append_new(
                chosen, json_pack("{ss sb}", "path", path, "isFolder", S_ISDIR(status.st_mode)));
    }
    return chosen;
}

static int gather(struct packing *packing, json_t *home_files, const json_t *paths,
                  const char *folder, struct error *err)
{
    int r = fs_make_folders(AT_FDCWD, folder, 0700, err);
    const char *name;
    json_t *path;
    json_object_foreach(home_files, name, path) {
        AUTO_FREE char *target = xasprintf("%s/" POD_WORK_HOME "/%s", folder, name);
        r = r < 0 ? r : copy_any(packing, json_string_value(path), target, 0, err);
    }
    for (size_t i = 0; r == 0 && i < json_array_size(paths); i++) {
        AUTO_FREE char *target = xasprintf("%s/" POD_WORK_PASSED "/%zu", folder, i);
        r = copy_any(packing, json_text_at(json_array_get(paths, i), "path", ""), target, 0, err);
    }
    return r;
}

static int seal(struct luggage *luggage, const char *path, const struct bundle_limits *limits,
                struct error *err)
{
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_set(err, -errno, "open %s", path);
    AUTO_CLOSE int bundle = -1;
    int r = fs_open_temporary(BUILDS_FOLDER, &bundle, err);
    if (r == 0)
        r = bundle_pack_exactly(folder, NULL, limits, bundle, err);
    if (r == 0)
        r = digest_file(bundle, &luggage->digest, err);
    if (r == 0)
        luggage->bundle = take_fd(&bundle);
    return r == -ENODATA ? 0 : r;
}

int luggage_pack(struct luggage *luggage, const struct role *role,
                 const struct inheritance *inheritance, struct error *err)
{
    *luggage = (struct luggage){.bundle = -1, .paths = choose_paths(role, inheritance->paths)};
    struct bundle_limits limits = {role->settings.max_bundle, role->settings.max_bundle_files};
    AUTO_FREE char *id = random_hex(8);
    AUTO_FREE char *folder = xasprintf(BUILDS_FOLDER "/luggage-%s", id);

    int r = gather(&(struct packing){role, limits}, inheritance->home_files, luggage->paths, folder,
                   err);
    if (r == 0)
        r = seal(luggage, folder, &limits, err);
    struct error ignored;
    fs_remove_tree(AT_FDCWD, folder, &ignored);
    return r;
}

void luggage_release(struct luggage *luggage)
{
    close_fd(&luggage->bundle);
    json_decref(take_ptr(&luggage->paths));
}
