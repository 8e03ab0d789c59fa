/* An archive's entries come in any order, and its ignore file may be the last. So all are copied
 * out first, within the limits, and the tree is pruned afterwards. */
#include "base/fs.h"
#include "base/text.h"
#include "base/units.h"
#include "bundle/gzip.h"
#include "bundle/ignore.h"
#include "bundle/reader.h"
#include "bundle/source.h"

/* What an honest entry's header may take up, with long names and attributes. */
#define HEADER_ALLOWANCE (8 * KIB)

/* What an honest tar may have after its end mark. */
#define PADDING_ALLOWANCE MIB

struct intake {
    struct tree *tree;
    struct reader *reader;
    int64_t stored;
    bool rooted;    /* it has an entry for its root, so no folder in it is a wrapping */
    bool is_bundle; /* and that entry has our mark */
};

static int take_file(struct intake *intake, struct archive_entry *entry, struct error *err)
{
    const char *path = reader_path(intake->reader);
    struct node *node;
    int r = tree_add(intake->tree, path, NODE_FILE, &node, err);
    if (r < 0)
        return r;
    node->executable = archive_entry_perm(entry) & S_IXUSR;
    node->offset = intake->stored;

    /* A stated size is enough to refuse a file, but not to accept it. */
    int64_t counted = MAX(archive_entry_size(entry), 0);
    r = tree_count_bytes(intake->tree, path, counted, err);
    for (struct slice piece; r == 0 && (r = reader_read(intake->reader, &piece, err)) > 0;) {
        node->size += (int64_t)piece.length;
        r = tree_count_bytes(intake->tree, path, MAX(node->size - counted, 0), err);
        counted = MAX(counted, node->size);
        if (r == 0 && (r = fs_write_all(intake->tree->store, piece)) < 0)
            return error_set(err, r, "keep a temporary copy of %s", path);
    }
    intake->stored += node->size;
    return r;
}

static int take_hard_link(struct tree *tree, const char *path, const char *target,
                          struct error *err)
{
    const struct node *original = target[0] == '/' ? NULL : tree_find(tree, target);
    if (!original || original->kind == NODE_FOLDER)
        return error_say(err, -EINVAL, "the link %s leads outside the archive's files, to %s", path,
                         target);
    if (original->kind == NODE_LINK)
        return tree_add_link(tree, path, original->target, err);

    struct node *node;
    int r = tree_add(tree, path, NODE_FILE, &node, err);
    if (r < 0)
        return r;
    node->executable = original->executable;
    node->offset = original->offset;
    node->size = original->size;
    return tree_count_bytes(tree, path, node->size, err);
}

static int take_folder(struct intake *intake, struct archive_entry *entry, struct error *err)
{
    const char *path = reader_path(intake->reader);
    struct node *node;
    /* Some zip libraries name the root "/". */
    int r = tree_add(intake->tree, text_equal(path, "/") ? "." : path, NODE_FOLDER, &node, err);
    if (r == 0 && node == intake->tree->root) {
        intake->rooted = true;
        intake->is_bundle = text_equal(archive_entry_uname(entry), SOURCE_BUNDLE_MARK);
    }
    return r;
}

static int take_entry(struct intake *intake, struct archive_entry *entry, struct error *err)
{
    const char *path = reader_path(intake->reader);
    if (archive_entry_hardlink(entry))
        return take_hard_link(intake->tree, path, archive_entry_hardlink(entry), err);

    const char *target = archive_entry_symlink(entry);
    switch (archive_entry_filetype(entry)) {
    case AE_IFDIR:
        return take_folder(intake, entry, err);
    case AE_IFREG:
        return *basename(path) ? take_file(intake, entry, err) : take_folder(intake, entry, err);
    case AE_IFLNK:
        return tree_add_link(intake->tree, path, target ? target : "", err);
    default:
        return source_refuse_special(path, err);
    }
}

/* Headers and repeated folders add nothing to the tree, yet can be made to expand without end. */
static int check_overhead(const struct intake *intake, struct error *err)
{
    const struct tree *tree = intake->tree;
    int64_t overhead = reader_progress(intake->reader) - intake->stored;
    if (overhead <= tree->limits.bytes + (tree->used.files + 1) * HEADER_ALLOWANCE)
        return 0;
    return error_say(err, -EFBIG, "the archive's headers are larger than the limit of %s, at %s",
                     size_format(tree->limits.bytes).text, reader_path(intake->reader));
}

static void remove_wrapping(struct tree *tree)
{
    const struct map_entry *lone = NULL;
    MAP_FOR_EACH(child, &tree->root->children) {
        if (ignore_is_clutter(child->key) && !text_equal(child->key, IGNORE_FILE))
            continue;
        if (lone)
            return;
        lone = child;
    }
    if (lone && ((const struct node *)lone->value)->kind == NODE_FOLDER)
        tree_descend(tree, lone->key);
}

struct pruning {
    int store;
    struct ignore ignore;
    struct buffer path;
};

static int read_rules(struct pruning *pruning, const struct node *folder, struct error *err)
{
    const struct node *file = map_get(&folder->children, SLICE(IGNORE_FILE));
    if (!file || file->kind != NODE_FILE)
        return 0;
    const char *path = buffer_string(&pruning->path);
    if (file->size > IGNORE_MOST_BYTES)
        return error_say(err, -EFBIG, "%s" IGNORE_FILE " is larger than the limit of %s", path,
                         size_format(IGNORE_MOST_BYTES).text);

    AUTO_FREE char *text = xmalloc((size_t)file->size + 1);
    if (pread(pruning->store, text, (size_t)file->size, file->offset) != file->size)
        return error_say(err, -EIO, "cannot read the temporary copy of %s" IGNORE_FILE, path);
    return ignore_add(&pruning->ignore, slice_of(path), (struct slice){text, (size_t)file->size},
                      err);
}

static enum ignore_subject subject_of(const struct node *node)
{
    if (node->kind != NODE_FOLDER)
        return IGNORE_FILE_OR_LINK;
    return map_get(&node->children, SLICE(IGNORE_VIRTUALENV_MARK)) ? IGNORE_VIRTUALENV
                                                                   : IGNORE_FOLDER;
}

static int prune(struct pruning *pruning, struct node *folder, struct error *err)
{
    size_t length = pruning->path.length, inherited = pruning->ignore.count;
    int r = read_rules(pruning, folder, err);
    MAP_FOR_EACH(child, &folder->children) {
        if (r < 0)
            break;
        struct node *node = child->value;
        pruning->path.length = length;
        buffer_append(&pruning->path, slice_of(child->key));
        if (ignore_excludes(&pruning->ignore, buffer_string(&pruning->path), subject_of(node))) {
            tree_remove(folder, child->key);
        } else if (node->kind == NODE_FOLDER) {
            buffer_append_byte(&pruning->path, '/');
            r = prune(pruning, node, err);
        }
    }
    ignore_keep(&pruning->ignore, inherited);
    return r;
}

int source_read_archive(struct tree *tree, int archive, enum source_wrapping wrapping,
                        struct error *err)
{
    AUTO_READER struct reader *reader = NULL;
    int r = reader_open(archive, &reader, err);
    struct intake intake = {.tree = tree, .reader = reader};
    for (struct archive_entry *entry; r == 0 && (r = reader_next(reader, &entry, err)) > 0;) {
        r = take_entry(&intake, entry, err);
        if (r == 0)
            r = check_overhead(&intake, err);
    }
    if (r == 0)
        r = gzip_verify(archive, reader_progress(reader) + PADDING_ALLOWANCE, err);
    if (r < 0 || intake.is_bundle)
        return r;

    if (wrapping == SOURCE_UNWRAP && !intake.rooted)
        remove_wrapping(tree);
    struct pruning pruning = {.store = tree->store};
    r = prune(&pruning, tree->root, err);
    buffer_release(&pruning.path);
    return r;
}
