#include <sys/stat.h>

#include "base/digest.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/units.h"
#include "bundle/bundle.h"
#include "bundle/reader.h"

/* Returns 0 to go on, and anything else to stop with that result. */
typedef int entry_fn(struct reader *reader, struct archive_entry *entry, void *arg,
                     struct error *err);

static int for_each_entry(int bundle, entry_fn *visit, void *arg, struct error *err)
{
    AUTO_READER struct reader *reader = NULL;
    int r = reader_open(bundle, &reader, err);
    for (struct archive_entry *entry; r == 0 && (r = reader_next(reader, &entry, err)) > 0;)
        r = visit(reader, entry, arg, err);
    return r;
}

struct unpacking {
    int dir;
    struct buffer folder; /* the one being filled: "" or with a final slash */
};

/* A bundle lists each folder just before what it holds. Insisting on that order means that every
 * folder on a path was made here, so that nothing is written through a link or outside. */
static bool is_in_order(struct unpacking *unpacking, const char *path)
{
    struct slice whole = slice_of(path);
    const char *slash = whole.length ? memrchr(path, '/', whole.length - 1) : NULL;
    struct slice parent = {path, slash ? (size_t)(slash - path) + 1 : 0};
    if (!slice_starts_with(buffer_slice(&unpacking->folder), parent))
        return false;
    unpacking->folder.length = parent.length;
    return true;
}

/* Modes are set after creation, because the umask has no say in them. */
static int unpack_file(struct reader *reader, int dir, mode_t mode, struct error *err)
{
    const char *path = reader_path(reader);
    AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fchmod(fd, mode) < 0)
        return error_set(err, -errno, "create %s", path);

    int r;
    for (struct slice piece; (r = reader_read(reader, &piece, err)) > 0;) {
        r = fs_write_all(fd, piece);
        if (r < 0)
            return error_set(err, r, "write %s", path);
    }
    return r;
}

static int unpack_folder(struct unpacking *unpacking, const char *path, struct error *err)
{
    bool is_root = text_equal(path, "./");
    if (!is_root) {
        if (mkdirat(unpacking->dir, path, 0700) < 0)
            return error_set(err, -errno, "make the folder %s", path);
        unpacking->folder.length = 0;
        buffer_append(&unpacking->folder, slice_of(path));
    }
    /* The root of a pod's volume is not ours, and is open already. */
    if (fchmodat(unpacking->dir, path, 0755, 0) < 0 && !(is_root && errno == EPERM))
        return error_set(err, -errno, "open up %s", path);
    return 0;
}

static int unpack_entry(struct reader *reader, struct archive_entry *entry, void *arg,
                        struct error *err)
{
    struct unpacking *unpacking = arg;
    const char *path = reader_path(reader);
    int dir = unpacking->dir;
    if (!is_in_order(unpacking, path))
        return error_say(err, -EINVAL, "not a bundle: %s is out of place", path);

    switch (archive_entry_filetype(entry)) {
    case AE_IFREG:
        return unpack_file(reader, dir, archive_entry_perm(entry) & S_IXUSR ? 0755 : 0644, err);
    case AE_IFLNK:
        if (!archive_entry_symlink(entry) || symlinkat(archive_entry_symlink(entry), dir, path) < 0)
            return error_set(err, -errno, "make the link %s", path);
        return 0;
    case AE_IFDIR:
        return unpack_folder(unpacking, path, err);
    default:
        return error_say(err, -EINVAL, "not a bundle: %s is no file, folder or link", path);
    }
}

int bundle_unpack_checked(int bundle, int dir, struct error *err)
{
    struct unpacking unpacking = {.dir = dir};
    int r = for_each_entry(bundle, unpack_entry, &unpacking, err);
    buffer_release(&unpacking.folder);
    return r;
}

int bundle_unpack(int bundle, const char *digest, int dir, struct error *err)
{
    struct digest actual;
    int r = digest_file(bundle, &actual, err);
    if (r < 0)
        return r;
    if (!text_equal(actual.text, digest))
        return error_say(err, -EBADMSG, "the bundle has been changed: its digest is %s, not %s",
                         actual.text, digest);
    return bundle_unpack_checked(bundle, dir, err);
}

struct listing {
    bundle_found_fn *found;
    void *arg;
};

static bool starts_as_program(struct slice start)
{
    return slice_starts_with(start, SLICE("#!")) || slice_starts_with(start, SLICE("\uFEFF#!")) ||
           slice_starts_with(start, SLICE("\177ELF"));
}

static int list_entry(struct reader *reader, struct archive_entry *entry, void *arg,
                      struct error *err)
{
    const struct listing *listing = arg;
    if (archive_entry_filetype(entry) == AE_IFDIR)
        return 0;
    struct slice start = {0};
    int r = reader_read(reader, &start, err);
    if (r < 0)
        return r;
    bool executable =
        archive_entry_filetype(entry) == AE_IFREG && archive_entry_perm(entry) & S_IXUSR;
    listing->found(reader_path(reader), executable || starts_as_program(start), listing->arg);
    return 0;
}

int bundle_list(int bundle, bundle_found_fn *found, void *arg, struct error *err)
{
    return for_each_entry(bundle, list_entry, &(struct listing){found, arg}, err);
}

struct visit {
    const struct bundle_visitor *visitor;
    void *arg;
};

static int visit_entry(struct reader *reader, struct archive_entry *entry, void *arg,
                       struct error *err)
{
    const struct visit *visit = arg;
    struct bundle_entry facts = {
        .path = reader_path(reader),
        .target = archive_entry_symlink(entry),
        .executable = archive_entry_perm(entry) & S_IXUSR,
        .size = archive_entry_size(entry),
    };
    if (archive_entry_filetype(entry) == AE_IFDIR || !visit->visitor->on_entry(&facts, visit->arg))
        return 0;

    int r = 0;
    for (struct slice piece; r == 0 && (r = reader_read(reader, &piece, err)) > 0;)
        r = visit->visitor->on_piece(piece, visit->arg, err);
    return r;
}

int bundle_visit(int bundle, const struct bundle_visitor *visitor, void *arg, struct error *err)
{
    return for_each_entry(bundle, visit_entry, &(struct visit){visitor, arg}, err);
}

struct search {
    const char *path;
    size_t limit;
    struct buffer *out;
};

static int read_if_sought(struct reader *reader, struct archive_entry *entry, void *arg,
                          struct error *err)
{
    const struct search *search = arg;
    if (!text_equal(reader_path(reader), search->path))
        return 0;
    if ((size_t)archive_entry_size(entry) > search->limit)
        return error_say(err, -EFBIG, "%s is larger than the limit of %s", search->path,
                         size_format((int64_t)search->limit).text);
    int r;
    for (struct slice piece; (r = reader_read(reader, &piece, err)) > 0;)
        buffer_append(search->out, piece);
    return r < 0 ? r : 1;
}

int bundle_read_file(int bundle, const char *path, size_t limit, struct buffer *out,
                     struct error *err)
{
    int r = for_each_entry(bundle, read_if_sought, &(struct search){path, limit, out}, err);
    return r == 0 ? error_say(err, -ENOENT, "there is no %s", path) : MIN(r, 0);
}
