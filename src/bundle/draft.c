/* Each part is read into a tree of its own, by the usual rules, and then grafted onto the draft's.
 */
#include <sys/sendfile.h>

#include "base/fs.h"
#include "bundle/source.h"

struct bundle_draft {
    struct tree tree;
    int64_t stored;
};

struct graft {
    struct bundle_draft *draft;
    const struct tree *from;
    const char *folder; /* where its root goes */
};

int bundle_draft_new(const struct bundle_limits *limits, struct bundle_draft **ret,
                     struct error *err)
{
    int store;
    int r = fs_open_temporary(NULL, &store, err);
    if (r < 0)
        return r;
    *ret = xmalloc(sizeof **ret);
    **ret = (struct bundle_draft){.tree = tree_make(limits, store, false)};
    return 0;
}

static void make_way(struct tree *tree, const char *path)
{
    const struct node *earlier = tree_find(tree, path);
    if (earlier && earlier->kind != NODE_FOLDER)
        tree_remove(earlier->parent, basename(path));
}

/* Adds a file like original, whose contents are in fd. */
static int copy_file(struct bundle_draft *draft, const char *path, const struct node *original,
                     int fd, struct error *err)
{
    make_way(&draft->tree, path);
    struct node *node;
    int r = tree_count_bytes(&draft->tree, path, original->size, err);
    if (r == 0)
        r = tree_add(&draft->tree, path, NODE_FILE, &node, err);
    if (r != 0)
        return r;
    node->executable = original->executable;
    node->size = original->size;
    node->offset = draft->stored;

    off_t end = original->offset + original->size;
    for (off_t at = original->offset; at < end;) {
        ssize_t copied = sendfile(draft->tree.store, fd, &at, (size_t)(end - at));
        if (copied < 0)
            return error_set(err, -errno, "keep a temporary copy of %s", path);
        if (copied == 0)
            return error_say(err, -EAGAIN, "%s changed while it was being read", path);
        draft->stored += copied;
    }
    return 0;
}

static int graft_node(const char *inner, const struct node *node, void *arg, struct error *err)
{
    const struct graft *graft = arg;
    struct tree *tree = &graft->draft->tree;
    AUTO_FREE char *path = xasprintf("%s/%s", graft->folder, inner);
    if (node->kind == NODE_FOLDER)
        return tree_add(tree, path, NODE_FOLDER, &(struct node *){NULL}, err);
    if (node->kind == NODE_LINK) {
        make_way(tree, path);
        return tree_add_link(tree, path, node->target, err);
    }
    if (!graft->from->in_place)
        return copy_file(graft->draft, path, node, graft->from->store, err);

    AUTO_CLOSE int file =
        openat(graft->from->store, inner, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return error_set(err, -errno, "open %s", inner);
    return copy_file(graft->draft, path, node, file, err);
}

static int add_folder(struct bundle_draft *draft, struct bundle_part part, struct error *err)
{
    int own = fcntl(part.fd, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return error_set(err, -errno, "open the folder");
    AUTO_TREE struct tree tree = tree_make(&draft->tree.limits, own, true);
    int r = tree_add(&draft->tree, part.name, NODE_FOLDER, &(struct node *){NULL}, err);
    if (r == 0)
        r = source_read_folder(&tree, "", &(uint64_t){0}, err);
    return r < 0 ? r : tree_walk(&tree, graft_node, &(struct graft){draft, &tree, part.name}, err);
}

static int add_archive(struct bundle_draft *draft, int archive, struct error *err)
{
    int store;
    int r = fs_open_temporary(NULL, &store, err);
    if (r < 0)
        return r;
    AUTO_TREE struct tree tree = tree_make(&draft->tree.limits, store, false);
    r = source_read_archive(&tree, archive, SOURCE_KEEP_WRAPPING, err);
    return r < 0 ? r : tree_walk(&tree, graft_node, &(struct graft){draft, &tree, "."}, err);
}

/* Goes by the first bytes alone, so that a damaged archive is refused and not taken for code. */
static bool is_archive(int fd)
{
    const struct {
        size_t offset;
        struct slice bytes;
    } marks[] = {
        {0, SLICE("PK\3\4")},           /* zip */
        {0, SLICE("\x1f\x8b")},         /* gzip */
        {4, SLICE("1AY&SY")},           /* bzip2 */
        {0, SLICE("\3757zXZ")},         /* xz */
        {0, SLICE("\x28\xb5\x2f\xfd")}, /* zstd */
        {257, SLICE("ustar\0")},        /* POSIX tar */
        {257, SLICE("ustar  \0")},      /* GNU tar */
    };
    char bytes[512];
    ssize_t got = pread(fd, bytes, sizeof bytes, 0);
    struct slice head = {bytes, (size_t)MAX(got, 0)};
    for (size_t i = 0; i < ARRAY_LEN(marks); i++)
        if (slice_starts_with(slice_skip(head, marks[i].offset), marks[i].bytes))
            return true;
    return false;
}

int bundle_draft_add(struct bundle_draft *draft, struct bundle_part part, struct error *err)
{
    struct stat status;
    if (fstat(part.fd, &status) < 0)
        return error_set(err, -errno, "read %s", part.name);
    if (S_ISDIR(status.st_mode))
        return add_folder(draft, part, err);
    if (!S_ISREG(status.st_mode))
        return source_refuse_special(part.name, err);
    if (part.unpack && is_archive(part.fd))
        return add_archive(draft, part.fd, err);
    if (tree_find(&draft->tree, part.name) == draft->tree.root)
        return error_say(err, -EINVAL, "it is %s, so it needs a name other than %s",
                         part.unpack ? "not a zip or tar archive" : "a file", part.name);

    struct node file = {.executable = status.st_mode & S_IXUSR, .size = status.st_size};
    return copy_file(draft, part.name, &file, part.fd, err);
}

int bundle_draft_write(const struct bundle_draft *draft, int out, struct error *err)
{
    return source_write_bundle(&draft->tree, out, err);
}

void bundle_draft_free(struct bundle_draft **draft)
{
    AUTO_FREE struct bundle_draft *freeing = take_ptr(draft);
    if (freeing)
        tree_release(&freeing->tree);
}
