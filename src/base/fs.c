#include "base/fs.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"

enum { READ_STEP = 4096, DEEPEST_TREE = 512 };

int fs_write_all(int fd, struct slice bytes)
{
    while (bytes.length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.length));
        if (written < 0)
            return -errno;
        bytes = slice_skip(bytes, (size_t)written);
    }
    return 0;
}

int fs_copy(int source, int target)
{
    for (ssize_t sent; (sent = sendfile(target, source, NULL, GIB)) != 0;)
        if (sent < 0)
            return -errno;
    return 0;
}

int fs_read_all(int fd, size_t limit, struct buffer *out, struct error *err)
{
    for (size_t total = 0; total <= limit;) {
        size_t step = MAX(total, (size_t)READ_STEP);
        step = MIN(step, limit - total + 1);
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, step), step));
        if (got < 0)
            return error_say(err, -errno, "%s", strerror(errno));
        if (got == 0)
            return 0;
        out->length += (size_t)got;
        total += (size_t)got;
    }
    return error_say(err, -EFBIG, "larger than the limit of %s", size_format((int64_t)limit).text);
}

int fs_read_file(int dir, const char *path, size_t limit, struct buffer *out, struct error *err)
{
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -errno, "open %s", path);
    int r = fs_read_all(fd, limit, out, err);
    return r < 0 ? error_wrap(err, r, "read %s", path) : 0;
}

int fs_write_control(int dir, const char *path, const char *text, struct error *err)
{
    AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, text, strlen(text)) < 0)
        return error_set(err, -errno, "write \"%s\" to %s", text, path);
    return 0;
}

static int sync_parent(int dir, const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int parent = openat(dir, dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return parent < 0 || fsync(parent) < 0 ? -errno : 0;
}

int fs_replace_file(int dir, const char *path, mode_t mode, struct slice bytes, struct error *err)
{
    AUTO_FREE char *draft = xasprintf("%s.%d.new", path, gettid());
    AUTO_CLOSE int fd =
        openat(dir, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
    if (fd < 0)
        return error_set(err, -errno, "create %s", path);

    int r = fs_write_all(fd, bytes);
    if (r == 0 && (fsync(fd) < 0 || renameat(dir, draft, dir, path) < 0))
        r = -errno;
    if (r < 0)
        unlinkat(dir, draft, 0);
    else
        r = sync_parent(dir, path);
    return r < 0 ? error_set(err, r, "write %s", path) : 0;
}

const char *fs_temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

int fs_open_temporary(const char *folder, int *ret_fd, struct error *err)
{
    folder = folder ? folder : fs_temporary_folder();
    AUTO_FREE char *path = xasprintf("%s/.kaon-XXXXXX", folder);
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    /* Not every file system can make a file without a name. */
    if (fd < 0 && errno == EOPNOTSUPP && (fd = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    if (fd < 0)
        return error_set(err, -errno, "make a temporary file in %s", folder);
    *ret_fd = fd;
    return 0;
}

int fs_make_folders(int dir, const char *path, mode_t mode, struct error *err)
{
    AUTO_FREE char *partial = xstrdup(path);
    for (char *end = partial; *end;) {
        end = strchrnul(end + 1, '/');
        char separator = *end;
        *end = '\0';
        if (mkdirat(dir, partial, mode) < 0 && errno != EEXIST)
            return error_set(err, -errno, "make folder %s", partial);
        *end = separator;
    }
    return 0;
}

static int remove_entry(int dir, const char *name, int depth)
{
    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return -errno;
    if (depth > DEEPEST_TREE)
        return -ELOOP;

    AUTO_FOLDER DIR *folder = fs_open_folder(dir, name);
    if (!folder)
        return -errno;
    fchmod(dirfd(folder), 0700); /* A read-only folder gives up none of its entries. */
    for (struct dirent *entry; (entry = fs_next_entry(folder));) {
        int r = remove_entry(dirfd(folder), entry->d_name, depth + 1);
        if (r < 0)
            return r;
    }
    return unlinkat(dir, name, AT_REMOVEDIR) < 0 ? -errno : 0;
}

int fs_remove_tree(int dir, const char *path, struct error *err)
{
    int r = remove_entry(dir, path, 0);
    return r < 0 ? error_set(err, r, "remove %s", path) : 0;
}

DIR *fs_open_folder(int dir, const char *path)
{
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder)
        take_fd(&fd);
    return folder;
}

struct dirent *fs_next_entry(DIR *folder)
{
    struct dirent *entry;
    do
        entry = readdir(folder);
    while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
    return entry;
}

void fs_close_folder(DIR **folder)
{
    if (*folder)
        closedir(take_ptr(folder));
}

bool fs_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool fs_is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool fs_path_within(const char *path, const char *folder)
{
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}
