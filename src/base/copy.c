#include "base/copy.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/fs.h"

static int copy_file(const char *from, const struct stat *status, const char *to, struct error *err)
{
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return error_set(err, -errno, "open %s", from);
    mode_t mode = status->st_mode & S_IXUSR ? 0755 : 0644;
    AUTO_CLOSE int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (target < 0)
        return error_set(err, -errno, "create %s", to);

    int r = fs_copy(source, target);
    return r < 0 ? error_set(err, r, "write %s", to) : 0;
}

static int copy_link(const char *from, const char *to, struct error *err)
{
    char target[PATH_MAX] = "";
    if (readlink(from, target, sizeof target - 1) < 0 || symlink(target, to) < 0)
        return error_set(err, -errno, "copy the link %s", from);
    return 0;
}

int copy_tree(const char *from, const char *to, enum copy_links links, struct error *err)
{
    struct stat status;
    if (fstatat(AT_FDCWD, from, &status, links == COPY_KEEPING_LINKS ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return error_set(err, -errno, "find %s", from);
    if (S_ISLNK(status.st_mode))
        return copy_link(from, to, err);
    if (!S_ISDIR(status.st_mode))
        return copy_file(from, &status, to, err);

    AUTO_FOLDER DIR *folder = opendir(from);
    if (!folder)
        return error_set(err, -errno, "open %s", from);
    int r = fs_make_folders(AT_FDCWD, to, 0755, err);
    for (struct dirent *entry; r == 0 && (entry = fs_next_entry(folder));) {
        AUTO_FREE char *source = xasprintf("%s/%s", from, entry->d_name);
        AUTO_FREE char *target = xasprintf("%s/%s", to, entry->d_name);
        r = copy_tree(source, target, links, err);
    }
    return r;
}
