#include "pod/build_folders.h"

#include <stdio.h>

#include "base/fs.h"
#include "base/text.h"
#include "bundle/harvest.h"
#include "model/pod_setup.h"
#include "sandbox/private_files.h"

/* Beside the folders that the step sees, so that what is unpacked can be moved there. */
#define ASIDE "aside"

static int make_place(const char *path, struct error *err)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return error_say(err, -EINVAL, "%s is not an absolute path", path);
    AUTO_FREE char *folder = xstrndup(path, (size_t)(slash - path));
    int r = fs_make_folders(AT_FDCWD, folder, 0755, err);
    if (r < 0 || !slash[1])
        return r;
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    return file < 0 ? error_set(err, -errno, "create %s", path) : 0;
}

int build_folders_make(const json_t *places, struct error *err)
{
    int r = 0;
    for (size_t i = 0; r == 0 && i < json_array_size(places); i++) {
        AUTO_FREE char *path = pod_path(json_text_at(json_array_get(places, i), "", ""));
        r = make_place(path, err);
    }
    return r;
}

static int open_folder(int dir, const char *path, int *ret_fd, struct error *err)
{
    *ret_fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return *ret_fd < 0 ? error_set(err, -errno, "open %s", path) : 0;
}

/* Filling */

/* Nothing is moved if there is no such folder. except, or NULL, is a name to leave behind. */
static int move_entries(int work, const char *from, const char *to, const char *except,
                        struct error *err)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(work, from);
    for (struct dirent *entry; folder && (entry = fs_next_entry(folder));) {
        AUTO_FREE char *target = xasprintf("%s/%s", to, entry->d_name);
        if (!text_equal(entry->d_name, except) &&
            renameat(dirfd(folder), entry->d_name, work, target) < 0)
            return error_set(err, -errno, "put %s in place", target);
    }
    return 0;
}

static int unpack_aside(int work, int bundle, struct error *err)
{
    AUTO_CLOSE int aside = -1;
    int r = fs_remove_tree(work, ASIDE, err);
    if (r == 0)
        r = fs_make_folders(work, ASIDE, 0755, err);
    if (r == 0)
        r = open_folder(work, ASIDE, &aside, err);
    return r < 0 ? r : bundle_unpack_checked(bundle, aside, err);
}

static int place_source(int work, int bundle, const char *covered, struct error *err)
{
    int r = unpack_aside(work, bundle, err);
    return r < 0 ? r : move_entries(work, ASIDE, POD_WORK_ROOT, covered, err);
}

static int place_layer(int work, int bundle, const char *name, struct error *err)
{
    AUTO_FREE char *unpacked = xasprintf(ASIDE "/%s", name);
    int r = unpack_aside(work, bundle, err);
    return r < 0 ? r : move_entries(work, unpacked, POD_WORK_LAYER, NULL, err);
}

/* One that the step's container does not mount has no place, and is left. */
static int place_passed(int work, const char *name, struct error *err)
{
    AUTO_FREE char *path = xasprintf(POD_WORK_PASSED "/%s", name);
    AUTO_FREE char *unpacked = xasprintf(ASIDE "/%s", path);
    AUTO_CLOSE int target = openat(work, path, O_WRONLY | O_CLOEXEC);
    if (target < 0)
        return errno == EISDIR ? move_entries(work, unpacked, path, NULL, err) : 0;

    AUTO_CLOSE int source = openat(work, unpacked, O_RDONLY | O_CLOEXEC);
    int r = source < 0 ? -errno : fs_copy(source, target);
    return r < 0 ? error_set(err, r, "put %s in place", path) : 0;
}

static int place_luggage(int work, int bundle, struct error *err)
{
    int r = unpack_aside(work, bundle, err);
    if (r == 0)
        r = move_entries(work, ASIDE "/" POD_WORK_HOME, POD_WORK_HOME, NULL, err);
    AUTO_FOLDER DIR *passed = fs_open_folder(work, ASIDE "/" POD_WORK_PASSED);
    for (struct dirent *entry; r == 0 && passed && (entry = fs_next_entry(passed));)
        r = place_passed(work, entry->d_name, err);
    return r;
}

static int write_secrets(json_t *files, struct error *err)
{
    AUTO_FREE char *path = pod_path("/");
    AUTO_CLOSE int root = -1;
    int r = open_folder(AT_FDCWD, path, &root, err);
    return r < 0 ? r : private_files_write(root, files, PRIVATE_TO_USER, err);
}

int build_folders_fill(const json_t *order, const struct build_bundles *bundles, struct error *err)
{
    const char *layer = bundles->layer >= 0 ? json_text_at(order, "folder", "") : NULL;
    AUTO_FREE char *path = pod_path(POD_WORK);
    AUTO_CLOSE int work = -1;
    int r = open_folder(AT_FDCWD, path, &work, err);
    if (r == 0)
        r = place_source(work, bundles->source, layer, err);
    if (r == 0 && layer)
        r = place_layer(work, bundles->layer, layer, err);
    if (r == 0 && bundles->luggage >= 0)
        r = place_luggage(work, bundles->luggage, err);
    if (r == 0)
        r = fs_remove_tree(work, ASIDE, err);
    return r < 0 ? r : write_secrets(json_at(order, "files"), err);
}

/* Results */

int build_folders_pack(const json_t *order, int *ret_bundle, json_t **ret_inputs, struct error *err)
{
    const char *folder = json_text_at(order, "folder", "");
    struct bundle_limits limits = {json_int_at(order, "limits.bytes", 0),
                                   json_int_at(order, "limits.files", 0)};
    AUTO_FREE char *root_path = pod_path(POD_WORK "/" POD_WORK_ROOT);
    AUTO_FREE char *build_path = pod_path(POD_WORK "/" POD_WORK_BUILD);
    AUTO_FREE char *scratch = pod_path(POD_STATE);

    AUTO_CLOSE int root = -1;
    AUTO_CLOSE int build = -1;
    int r = open_folder(AT_FDCWD, root_path, &root, err);
    if (r == 0)
        r = open_folder(AT_FDCWD, build_path, &build, err);
    if (r == 0 && json_at(order, "bundles.layer"))
        r = fs_remove_tree(root, folder, err); /* where the layer was mounted */
    if (r == 0)
        r = harvest_pack(root, json_bool_at(order, "makesLayer", false) ? folder : NULL, &limits,
                         scratch, ret_bundle, err);
    if (r == 0)
        *ret_inputs = harvest_inputs(build, json_text_at(order, "run.folder", POD_CODE));
    return r;
}
