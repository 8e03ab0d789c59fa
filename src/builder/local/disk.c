#include "builder/local/disk.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/random.h"

enum { DEEPEST = 256, LEAST_USAGE = 512 }; /* an empty file takes an inode */

/* For the sandbox of a builder that was killed, which may write a moment longer. */
enum { MOST_WAITS = 20, WAIT_US = 100000 };

struct place {
    int folder;
    const char *name;
    int depth;
};

typedef int visit_fn(struct place place, const struct stat *status, void *arg);

/* Visits each folder before what it holds, but enters none at DEEPEST. Passes over what vanishes.
 */
static int walk(struct place place, visit_fn *visit, void *arg)
{
    struct stat status;
    if (fstatat(place.folder, place.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    int r = visit(place, &status, arg);
    if (r < 0 || !S_ISDIR(status.st_mode) || place.depth == DEEPEST)
        return r;

    AUTO_FOLDER DIR *folder = fs_open_folder(place.folder, place.name);
    for (struct dirent *entry; r == 0 && folder && (entry = fs_next_entry(folder));)
        r = walk((struct place){dirfd(folder), entry->d_name, place.depth + 1}, visit, arg);
    return r;
}

static int add_usage(struct place place, const struct stat *status, void *arg)
{
    int64_t sharers = S_ISDIR(status->st_mode) ? 1 : MAX((int64_t)status->st_nlink, 1);
    *(int64_t *)arg += MAX(status->st_blocks * 512 / sharers, LEAST_USAGE);
    return place.depth == DEEPEST ? -ELOOP : 0;
}

int64_t disk_usage(const char *path)
{
    int64_t bytes = 0;
    return walk((struct place){AT_FDCWD, path}, add_usage, &bytes) < 0 ? DISK_UNMEASURABLE : bytes;
}

static int give(struct place place, const struct stat *status, void *arg)
{
    (void)status;
    uid_t owner = *(uid_t *)arg;
    return fchownat(place.folder, place.name, owner, owner, AT_SYMLINK_NOFOLLOW) < 0 ? -errno : 0;
}

int disk_give(const char *path, uid_t owner, struct error *err)
{
    int r = walk((struct place){AT_FDCWD, path}, give, &owner);
    return r < 0 ? error_set(err, r, "hand %s to user %u", path, owner) : 0;
}

struct loosening {
    const char *top;
    bool has_changed;
};

/* Opens up folders that are closed to us, and moves those that lie too deep to the top. */
static int loosen(struct place place, const struct stat *status, void *arg)
{
    struct loosening *loosening = arg;
    if (!S_ISDIR(status->st_mode))
        return 0;
    if ((status->st_mode & S_IRWXU) != S_IRWXU)
        loosening->has_changed |=
            fchmodat(place.folder, place.name, 0700, AT_SYMLINK_NOFOLLOW) == 0;
    if (place.depth == DEEPEST) {
        AUTO_FREE char *name = random_hex(8);
        AUTO_FREE char *path = xasprintf("%s/%s", loosening->top, name);
        loosening->has_changed |= renameat(place.folder, place.name, AT_FDCWD, path) == 0;
    }
    return 0;
}

void disk_remove(const char *path)
{
    struct error err;
    for (int waits = 0; fs_remove_tree(AT_FDCWD, path, &err) < 0;) {
        struct loosening loosening = {path};
        walk((struct place){AT_FDCWD, path}, loosen, &loosening);
        if (loosening.has_changed)
            continue;
        if (++waits > MOST_WAITS) {
            log_warning("%s", err.message);
            return;
        }
        usleep(WAIT_US);
    }
}
