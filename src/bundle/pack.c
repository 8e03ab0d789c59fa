#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/fs.h"
#include "bundle/source.h"

enum { BLOCK_SIZE = 64 * KIB };

struct writer {
    const struct tree *tree;
    struct archive *archive;
    struct archive_entry *entry;
    char block[BLOCK_SIZE];
};

static int fail_to_write(struct writer *writer, struct error *err)
{
    int cause = archive_errno(writer->archive);
    return error_set(err, cause > 0 ? -cause : -EIO, "write the bundle");
}

static int copy_contents(struct writer *writer, const char *path, const struct node *node,
                         struct error *err)
{
    const struct tree *tree = writer->tree;
    AUTO_CLOSE int own = -1;
    if (tree->in_place) {
        own = openat(tree->store, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (own < 0)
            return error_set(err, -errno, "open %s", path);
    }
    for (int64_t done = 0; done < node->size;) {
        size_t step = (size_t)MIN(node->size - done, BLOCK_SIZE);
        ssize_t got = pread(own >= 0 ? own : tree->store, writer->block, step, node->offset + done);
        if (got < 0)
            return error_set(err, -errno, "read %s", path);
        if (got == 0)
            return error_say(err, -EAGAIN, "%s changed while it was being read", path);
        if (archive_write_data(writer->archive, writer->block, (size_t)got) != got)
            return fail_to_write(writer, err);
        done += got;
    }
    return 0;
}

static mode_t mode_of(const struct node *node)
{
    if (node->kind == NODE_FOLDER)
        return AE_IFDIR | 0755;
    if (node->kind == NODE_LINK)
        return AE_IFLNK | 0777;
    return AE_IFREG | (node->executable ? 0755 : 0644);
}

static int write_node(const char *path, const struct node *node, void *arg, struct error *err)
{
    struct writer *writer = arg;
    struct archive_entry *entry = archive_entry_clear(writer->entry);
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, mode_of(node));
    archive_entry_set_size(entry, node->size);
    if (node->target)
        archive_entry_copy_symlink(entry, node->target);
    if (!node->parent)
        archive_entry_copy_uname(entry, SOURCE_BUNDLE_MARK);
    if (archive_write_header(writer->archive, entry) != ARCHIVE_OK)
        return fail_to_write(writer, err);
    return node->kind == NODE_FILE ? copy_contents(writer, path, node, err) : 0;
}

int source_write_bundle(const struct tree *tree, int out, struct error *err)
{
    int r = tree_check(tree, err);
    if (r < 0)
        return r;

    AUTO_FREE struct writer *writer = xmalloc(sizeof *writer);
    writer->tree = tree;
    writer->archive = archive_write_new();
    writer->entry = archive_entry_new();
    /* GNU's format keeps names as bytes, of any length; pax would bring the locale into it. */
    archive_write_set_format_gnutar(writer->archive);
    archive_write_set_bytes_per_block(writer->archive, BLOCK_SIZE);
    archive_write_set_bytes_in_last_block(writer->archive, 1);

    if (archive_write_open_fd(writer->archive, out) != ARCHIVE_OK)
        r = fail_to_write(writer, err);
    if (r == 0)
        r = write_node("./", tree->root, writer, err);
    if (r == 0)
        r = tree_walk(tree, write_node, writer, err);
    if (r == 0 && archive_write_close(writer->archive) != ARCHIVE_OK)
        r = fail_to_write(writer, err);
    archive_entry_free(writer->entry);
    archive_write_free(writer->archive);
    return r;
}

/* The disk that is to hold the bundle is the best place for its draft: /tmp may be memory. */
static int open_draft(int out, int *ret, struct error *err)
{
    char path[PATH_MAX] = "";
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", out);
    char *name = readlink(link, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    if (name)
        *name = '\0';
    return fs_open_temporary(path, ret, err) == 0 ? 0 : fs_open_temporary(NULL, ret, err);
}

int bundle_pack_archive(int archive, const struct bundle_limits *limits, int out, struct error *err)
{
    int draft;
    int r = open_draft(out, &draft, err);
    if (r < 0)
        return r;
    AUTO_TREE struct tree tree = tree_make(limits, draft, false);
    r = source_read_archive(&tree, archive, SOURCE_UNWRAP, err);
    return r < 0 ? r : source_write_bundle(&tree, out, err);
}

/* Takes folder. */
static int pack_folder(int folder, const char *rules, const struct bundle_limits *limits, int out,
                       struct error *err)
{
    AUTO_TREE struct tree tree = tree_make(limits, folder, true);
    int r = source_read_folder(&tree, rules, &(uint64_t){0}, err);
    return r < 0 ? r : source_write_bundle(&tree, out, err);
}

int bundle_pack_exactly(int folder, const char *only, const struct bundle_limits *limits, int out,
                        struct error *err)
{
    int own = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return error_set(err, -errno, "open the folder");
    AUTO_TREE struct tree tree = tree_make(limits, own, true);
    int r = source_read_folder_exactly(&tree, only, err);
    if (r == 0 && !tree_has_file(&tree))
        return error_say(err, -ENODATA, "it has no files");
    return r < 0 ? r : source_write_bundle(&tree, out, err);
}

/* Takes file. */
static int pack_file(const char *name, int file, const struct stat *status,
                     const struct bundle_limits *limits, int out, struct error *err)
{
    AUTO_TREE struct tree tree = tree_make(limits, file, false);
    struct node *node;
    int r = tree_add(&tree, name, NODE_FILE, &node, err);
    if (r < 0)
        return r;
    node->size = status->st_size;
    node->executable = status->st_mode & S_IXUSR;
    r = tree_count_bytes(&tree, name, node->size, err);
    return r < 0 ? r : source_write_bundle(&tree, out, err);
}

int bundle_pack_text(const char *name, struct slice text, int out, struct error *err)
{
    AUTO_CLOSE int file = memfd_create("source", MFD_CLOEXEC);
    int r = file < 0 ? -errno : fs_write_all(file, text);
    if (r < 0)
        return error_set(err, r, "hold %s", name);
    struct stat status = {.st_size = (off_t)text.length};
    struct bundle_limits limits = {.bytes = status.st_size, .files = TREE_DEEPEST};
    return pack_file(name, take_fd(&file), &status, &limits, out, err);
}

const char *bundle_archive_suffix(const char *name)
{
    static const char *const suffixes[] = {
        ".zip",  ".tar",    ".tar.gz", ".tgz",     ".tar.bz2",
        ".tbz2", ".tar.xz", ".txz",    ".tar.zst", ".tzst",
    };
    size_t length = strlen(name);
    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
        const char *end = name + length - MIN(length, strlen(suffixes[i]));
        if (strcasecmp(end, suffixes[i]) == 0)
            return end;
    }
    return NULL;
}

static int open_source(const char *path, struct stat *status)
{
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 || fstat(fd, status) < 0 ? -1 : take_fd(&fd);
}

int bundle_pack(const char *path, const char *rules, const struct bundle_limits *limits, int out,
                struct error *err)
{
    struct stat status;
    AUTO_CLOSE int fd = open_source(path, &status);
    if (fd < 0)
        return error_set(err, -errno, "open %s", path);

    int r;
    if (S_ISDIR(status.st_mode))
        r = pack_folder(take_fd(&fd), rules, limits, out, err);
    else if (!S_ISREG(status.st_mode))
        return source_refuse_special(path, err);
    else if (bundle_archive_suffix(path))
        r = bundle_pack_archive(fd, limits, out, err);
    else
        r = pack_file(basename(path), take_fd(&fd), &status, limits, out, err);
    return r < 0 ? error_wrap(err, r, "%s", path) : 0;
}

uint64_t bundle_stamp(const char *path, const char *rules, const struct bundle_limits *limits)
{
    struct stat status;
    AUTO_CLOSE int fd = open_source(path, &status);
    if (fd < 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return source_stamp(&status);

    /* A folder that is refused has a stamp too, which changes when the fault is mended. */
    AUTO_TREE struct tree tree = tree_make(limits, take_fd(&fd), true);
    struct error ignored;
    uint64_t stamp = 0;
    bool whole = source_read_folder(&tree, rules, &stamp, &ignored) == 0;
    return stamp + whole;
}
