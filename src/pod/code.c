#include "pod/code.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/random.h"
#include "bundle/bundle.h"

static int open_folder(int dir, const char *path, int *ret_fd, struct error *err)
{
    *ret_fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *ret_fd < 0 ? error_set(err, -errno, "open %s", path) : 0;
}

static bool is_plain_name(const char *name)
{
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Whatever the code itself has under that name gives way. */
static int move_layer(int staging, const char *name, int root, struct error *err)
{
    int r = fs_remove_tree(root, name, err);
    if (r == 0 && renameat(staging, name, root, name) < 0)
        return error_set(err, -errno, "put %s in place", name);
    return r;
}

/* A folder that is there already is a link's target, mounted elsewhere too, and so has to stay. */
static int move_contents(int from, int to, struct error *err)
{
    AUTO_FOLDER DIR *entries = fs_open_folder(from, ".");
    int r = entries ? 0 : error_set(err, -errno, "list the libraries");
    for (struct dirent *entry; r == 0 && (entry = fs_next_entry(entries));) {
        const char *name = entry->d_name;
        AUTO_FOLDER DIR *there = fs_open_folder(to, name);
        AUTO_FOLDER DIR *here = there ? fs_open_folder(from, name) : NULL;
        if (here)
            r = move_contents(dirfd(here), dirfd(there), err);
        else if (renameat(from, name, to, name) < 0)
            r = error_set(err, -errno, "put %s in place", name);
    }
    return r;
}

/* Without the right to mount, a bundle is unpacked aside on the same volume, and moved: the folder
 * of that name, or with NULL all that it holds. */
static int unpack_aside(int bundle, const char *name, int root, struct error *err)
{
    AUTO_FREE char *aside = random_hex(16);
    AUTO_CLOSE int staging = -1;
    int r = fs_make_folders(root, aside, 0700, err);
    if (r == 0)
        r = open_folder(root, aside, &staging, err);
    if (r == 0)
        r = bundle_unpack_checked(bundle, staging, err);
    if (r == 0)
        r = name ? move_layer(staging, name, root, err) : move_contents(staging, root, err);
    return r < 0 ? r : fs_remove_tree(root, aside, err);
}

static int unpack_layer(const struct code_bundles *bundles, int root, struct error *err)
{
    if (!is_plain_name(bundles->layer_folder))
        return error_say(err, -EINVAL, "the dependencies' folder has no proper name");
    return unpack_aside(bundles->layer, bundles->layer_folder, root, err);
}

static int unpack_libraries(int bundle, const char *folder, struct error *err)
{
    AUTO_CLOSE int root = -1;
    int r = open_folder(AT_FDCWD, folder, &root, err);
    return r < 0 ? r : unpack_aside(bundle, NULL, root, err);
}

int code_unpack(const struct code_bundles *bundles, const char *folder,
                const char *libraries_folder, struct error *err)
{
    AUTO_CLOSE int root = -1;
    int r = open_folder(AT_FDCWD, folder, &root, err);
    if (r == 0)
        r = bundle_unpack_checked(bundles->code, root, err);
    if (r == 0 && bundles->libraries >= 0)
        r = unpack_libraries(bundles->libraries, libraries_folder, err);
    return r == 0 && bundles->layer >= 0 ? unpack_layer(bundles, root, err) : r;
}
