#include <limits.h>

#include "base/fs.h"
#include "bundle/ignore.h"
#include "bundle/source.h"

struct scan {
    struct tree *tree;
    struct ignore ignore;
    struct buffer path; /* of the entry in hand, from the top */
    uint64_t stamp;
};

static int scan_folder(struct scan *scan, int parent, const char *name, struct error *err);

uint64_t source_stamp(const struct stat *status)
{
    const uint64_t facts[] = {status->st_ino, (uint64_t)status->st_size,
                              (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < ARRAY_LEN(facts); i++)
        stamp = (stamp ^ facts[i]) * 0x9e3779b97f4a7c15;
    return stamp;
}

static int read_rules(struct scan *scan, int folder, struct error *err)
{
    struct stat status;
    if (fstatat(folder, IGNORE_FILE, &status, 0) < 0 || !S_ISREG(status.st_mode))
        return 0;
    scan->stamp += source_stamp(&status);

    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *path = xasprintf("%s" IGNORE_FILE, buffer_string(&scan->path));
    int r = fs_read_file(scan->tree->store, path, IGNORE_MOST_BYTES, &text, err);
    if (r < 0)
        return r;
    return ignore_add(&scan->ignore, buffer_slice(&scan->path), buffer_slice(&text), err);
}

static enum ignore_subject subject_of(int folder, const char *name, const struct stat *status)
{
    if (!S_ISDIR(status->st_mode))
        return IGNORE_FILE_OR_LINK;
    AUTO_FREE char *mark = xasprintf("%s/" IGNORE_VIRTUALENV_MARK, name);
    return faccessat(folder, mark, F_OK, 0) == 0 ? IGNORE_VIRTUALENV : IGNORE_FOLDER;
}

static int add_link(struct tree *tree, const char *path, struct error *err)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(tree->store, path, target, sizeof target - 1);
    if (length < 0)
        return error_set(err, -errno, "read the link %s", path);
    target[length] = '\0';
    return tree_add_link(tree, path, target, err);
}

static int add_file(struct tree *tree, const char *path, const struct stat *status,
                    struct error *err)
{
    struct node *node;
    int r = tree_add(tree, path, NODE_FILE, &node, err);
    if (r < 0)
        return r;
    node->size = status->st_size;
    node->executable = status->st_mode & S_IXUSR;
    return tree_count_bytes(tree, path, node->size, err);
}

static int scan_entry(struct scan *scan, int folder, const char *name, struct error *err)
{
    buffer_append(&scan->path, slice_of(name));
    const char *path = buffer_string(&scan->path);
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : error_set(err, -errno, "read %s", path);
    if (!scan->tree->is_exact &&
        ignore_excludes(&scan->ignore, path, subject_of(folder, name, &status)))
        return 0;

    if (S_ISDIR(status.st_mode)) {
        struct node *node;
        int r = tree_add(scan->tree, path, NODE_FOLDER, &node, err);
        buffer_append_byte(&scan->path, '/');
        return r < 0 ? r : scan_folder(scan, folder, name, err);
    }
    scan->stamp += source_stamp(&status);
    if (S_ISLNK(status.st_mode))
        return add_link(scan->tree, path, err);
    if (S_ISREG(status.st_mode))
        return add_file(scan->tree, path, &status, err);
    return source_refuse_special(path, err);
}

static int scan_folder(struct scan *scan, int parent, const char *name, struct error *err)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(parent, name);
    if (!folder)
        return error_set(err, -errno, "open %s", buffer_string(&scan->path));

    size_t length = scan->path.length, inherited = scan->ignore.count;
    int r = scan->tree->is_exact ? 0 : read_rules(scan, dirfd(folder), err);
    for (struct dirent *entry; r == 0 && (entry = fs_next_entry(folder));) {
        scan->path.length = length;
        r = scan_entry(scan, dirfd(folder), entry->d_name, err);
    }
    ignore_keep(&scan->ignore, inherited);
    return r;
}

int source_read_folder(struct tree *tree, const char *rules, uint64_t *stamp, struct error *err)
{
    struct scan scan = {.tree = tree};
    int r = ignore_add(&scan.ignore, SLICE(""), slice_of(rules), err);
    if (r == 0)
        r = scan_folder(&scan, tree->store, ".", err);
    ignore_keep(&scan.ignore, 0);
    buffer_release(&scan.path);
    *stamp += scan.stamp;
    return r;
}

int source_read_folder_exactly(struct tree *tree, const char *only, struct error *err)
{
    tree->is_exact = true;
    struct scan scan = {.tree = tree};
    int r = only ? scan_entry(&scan, tree->store, only, err)
                 : scan_folder(&scan, tree->store, ".", err);
    buffer_release(&scan.path);
    return r;
}
