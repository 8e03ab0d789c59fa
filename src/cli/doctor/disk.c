/* Whether the data folder, or the place where it is to be made, is fit for its job. */
#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "base/units.h"
#include "cli/doctor/checks.h"
#include "model/role.h"

#define COMFORTABLE_ROOM GIB /* beyond minFreeDisk: one build may take that */
#define MOVE_IT "Name a folder on a local disk with --data"

enum { COMFORTABLE_INODES = 50000 };

/* The folder, or the nearest above it that exists. The caller frees it. */
static char *nearest_existing(const char *folder)
{
    char *path = xstrdup(folder);
    while (access(path, F_OK) < 0 && strcmp(path, "/") != 0 && strcmp(path, ".") != 0) {
        AUTO_FREE char *below = path;
        path = xstrdup(dirname(below));
    }
    return path;
}

static void check_room(struct checkup *checkup, const char *folder, const struct statfs *disk)
{
    static const char remedy[] = "Free space or grow the disk. The settings keepRevisions, "
                                 "maxBuildCache, maxTotalLog and maxQueue bound what Kaon keeps";
    int64_t room = (int64_t)(disk->f_bavail * (uint64_t)disk->f_frsize);
    int64_t reserve = checkup->settings.min_free_disk;
    if (room <= reserve)
        checkup_add(checkup, LEVEL_ERROR, remedy,
                    "%s has %s free, and writes are refused below the minFreeDisk of %s", folder,
                    size_format(room).text, size_format(reserve).text);
    else if (room - reserve < COMFORTABLE_ROOM)
        checkup_add(checkup, LEVEL_WARNING, remedy, "%s has only %s free", folder,
                    size_format(room).text);
    else
        checkup_add(checkup, LEVEL_OK, NULL, "%s has %s free", folder, size_format(room).text);

    /* A file system that makes inodes as it needs them reports none. */
    if (disk->f_files && disk->f_ffree < COMFORTABLE_INODES)
        checkup_add(checkup, disk->f_ffree ? LEVEL_WARNING : LEVEL_ERROR,
                    "Delete files that are not needed, or use a file system with more inodes",
                    "%s has room for %ju more files; one function's dependencies may be thousands",
                    folder, (uintmax_t)disk->f_ffree);
}

static void check_file_system(struct checkup *checkup, const char *folder,
                              const struct statfs *disk)
{
    uint32_t type = (uint32_t)disk->f_type;
    if (disk->f_flags & ST_NOEXEC)
        checkup_add(checkup, LEVEL_WARNING, "Mount it without noexec, or name another with --data",
                    "%s is mounted noexec, so compiled functions and native modules cannot run",
                    folder);
    if (type == TMPFS_MAGIC || type == RAMFS_MAGIC)
        checkup_add(checkup, LEVEL_WARNING, MOVE_IT,
                    "%s is in memory, so functions and queued events are lost at a reboot", folder);
    if (type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC)
        checkup_add(checkup, LEVEL_WARNING, MOVE_IT,
                    "%s is on a network file system, where SQLite cannot rely on its locks",
                    folder);
}

static void check_privacy(struct checkup *checkup)
{
    static const char *const secrets[] = {DATA_ADMIN_TOKEN, DATA_KEYS};
    struct stat status;
    if (stat(checkup->data_dir, &status) < 0 || !(status.st_mode & (S_IXGRP | S_IXOTH)))
        return;
    for (size_t i = 0; i < ARRAY_LEN(secrets); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", checkup->data_dir, secrets[i]);
        if (stat(path, &status) == 0 && (status.st_mode & (S_IRGRP | S_IROTH)))
            checkup_add(checkup, LEVEL_WARNING, "Take that away with `chmod -R go=`",
                        "other users can read %s", path);
    }
}

void check_disk(struct checkup *checkup)
{
    AUTO_FREE char *folder = nearest_existing(checkup->data_dir);
    AUTO_CLOSE int opened = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statfs disk;
    if (opened < 0 || fstatfs(opened, &disk) < 0 || access(folder, W_OK | X_OK) < 0) {
        checkup_add(
            checkup, LEVEL_ERROR,
            "Make it a folder that the server's user can write, or name another with --data",
            "%s cannot be written: %s", folder, strerror(errno));
        return;
    }
    check_room(checkup, folder, &disk);
    check_file_system(checkup, folder, &disk);
    check_privacy(checkup);
}
