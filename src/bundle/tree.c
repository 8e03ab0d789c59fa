#include "bundle/tree.h"

#include <ctype.h>
#include <limits.h>

#include "base/units.h"

enum { MOST_LINK_STEPS = 256 };

static struct node *node_new(enum node_kind kind, struct node *parent)
{
    struct node *node = xmalloc(sizeof *node);
    *node = (struct node){.kind = kind, .parent = parent};
    return node;
}

static void node_free(struct node *node)
{
    if (!node)
        return;
    MAP_FOR_EACH(child, &node->children)
        node_free(child->value);
    map_release(&node->children);
    free(node->target);
    free(node);
}

struct tree tree_make(const struct bundle_limits *limits, int store, bool in_place)
{
    return (struct tree){
        .root = node_new(NODE_FOLDER, NULL),
        .store = store,
        .in_place = in_place,
        .limits = *limits,
    };
}

void tree_release(struct tree *tree)
{
    if (!tree->root)
        return;
    node_free(take_ptr(&tree->root));
    close_fd(&tree->store);
}

/* Skips the empty segments and the dots. The result is empty at the end of the path. */
static struct slice next_name(struct slice *rest)
{
    while (rest->length) {
        struct slice name = slice_split(rest, '/');
        if (name.length && !slice_equal(name, SLICE(".")))
            return name;
    }
    return *rest;
}

static int check_path(const char *path, struct error *err)
{
    if (path[0] == '/' || (isalpha((unsigned char)path[0]) && path[1] == ':'))
        return error_say(err, -EINVAL, "%s is an absolute path", path);

    struct slice rest = slice_of(path);
    size_t depth = 0, length = 0;
    for (struct slice name; (name = next_name(&rest)).length; depth++) {
        if (slice_equal(name, SLICE("..")))
            return error_say(err, -EINVAL, "%s leads outside the function's folder", path);
        if (name.length > NAME_MAX)
            return error_say(err, -EFBIG, "%.100s... has a name over %d bytes", path, NAME_MAX);
        length += name.length + (depth > 0);
    }
    if (length > TREE_LONGEST_PATH)
        return error_say(err, -EFBIG, "%.100s... is a path over %d bytes", path, TREE_LONGEST_PATH);
    if (depth > TREE_DEEPEST)
        return error_say(err, -EFBIG, "%.200s is over %d folders deep", path, TREE_DEEPEST);
    return 0;
}

static int count_node(struct tree *tree, const char *path, struct error *err)
{
    if (++tree->used.files <= tree->limits.files)
        return 0;
    return error_say(err, -EFBIG, "more than the limit of %jd files (maxBundleFiles), at %s",
                     (intmax_t)tree->limits.files, path);
}

int tree_count_bytes(struct tree *tree, const char *path, int64_t bytes, struct error *err)
{
    if (bytes > tree->limits.bytes - tree->used.bytes)
        return error_say(err, -EFBIG, "larger than the limit of %s unpacked (maxBundle), at %s",
                         size_format(tree->limits.bytes).text, path);
    tree->used.bytes += bytes;
    return 0;
}

int tree_add(struct tree *tree, const char *path, enum node_kind kind, struct node **ret,
             struct error *err)
{
    int r = check_path(path, err);
    if (r < 0)
        return r;

    struct node *node = tree->root;
    bool made = false;
    struct slice rest = slice_of(path);
    for (struct slice name; (name = next_name(&rest)).length;) {
        if (node->kind != NODE_FOLDER)
            return error_say(err, -EINVAL, "%s would be written through the %s %.*s", path,
                             node->kind == NODE_LINK ? "link" : "file", (int)(name.data - path - 1),
                             path);
        struct node *parent = node;
        node = map_get(&parent->children, name);
        made = !node;
        if (!made)
            continue;
        r = count_node(tree, path, err);
        if (r < 0)
            return r;
        node = node_new(NODE_FOLDER, parent);
        map_put(&parent->children, name, node);
    }
    if (!made && (kind != NODE_FOLDER || node->kind != NODE_FOLDER))
        return error_say(err, -EINVAL, "%s appears twice", path);
    node->kind = kind;
    *ret = node;
    return 0;
}

int tree_add_link(struct tree *tree, const char *path, const char *target, struct error *err)
{
    if (!*target || strlen(target) > TREE_LONGEST_PATH)
        return error_say(err, -EINVAL, "the link %s has a target that is empty or over %d bytes",
                         path, TREE_LONGEST_PATH);
    struct node *node = NULL;
    int r = tree_add(tree, path, NODE_LINK, &node, err);
    if (node)
        node->target = xstrdup(target);
    return r;
}

struct node *tree_find(const struct tree *tree, const char *path)
{
    struct node *node = tree->root;
    struct slice rest = slice_of(path);
    for (struct slice name; node && (name = next_name(&rest)).length;)
        node = map_get(&node->children, name);
    return node;
}

void tree_remove(struct node *folder, const char *name)
{
    node_free(map_remove(&folder->children, slice_of(name)));
}

void tree_descend(struct tree *tree, const char *name)
{
    struct node *child = map_remove(&tree->root->children, slice_of(name));
    node_free(tree->root);
    child->parent = NULL;
    tree->root = child;
}

struct walk {
    struct buffer path;
    tree_visit_fn *visit;
    void *arg;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct map_entry *const *)a)->key, (*(struct map_entry *const *)b)->key);
}

static int walk_folder(struct walk *walk, const struct node *folder, struct error *err)
{
    size_t count = 0, length = walk->path.length;
    AUTO_FREE void **children = xcalloc(map_size(&folder->children) + 1, sizeof *children);
    MAP_FOR_EACH(child, &folder->children)
        children[count++] = child;
    qsort(children, count, sizeof *children, compare_names);

    int r = 0;
    for (size_t i = 0; i < count && r == 0; i++) {
        const struct map_entry *child = children[i];
        const struct node *node = child->value;
        walk->path.length = length;
        buffer_printf(&walk->path, "%s%s", length ? "/" : "", child->key);
        r = walk->visit(buffer_string(&walk->path), node, walk->arg, err);
        if (r == 0 && node->kind == NODE_FOLDER)
            r = walk_folder(walk, node, err);
    }
    return r;
}

int tree_walk(const struct tree *tree, tree_visit_fn *visit, void *arg, struct error *err)
{
    struct walk walk = {.visit = visit, .arg = arg};
    int r = walk_folder(&walk, tree->root, err);
    buffer_release(&walk.path);
    return r;
}

/* Where a path has led so far. */
struct position {
    const struct node *node;
    size_t beyond; /* how many names further, in folders that do not exist */
    size_t steps;
};

/* Moves as the kernel would: one link may lead through another, so that reading a target's text is
 * not enough. -EXDEV on leaving the tree, -ELOOP on never arriving. */
static int follow(struct position *at, const char *target)
{
    if (target[0] == '/')
        return -EXDEV;
    struct slice rest = slice_of(target);
    for (struct slice name; (name = next_name(&rest)).length;) {
        if (++at->steps > MOST_LINK_STEPS)
            return -ELOOP;
        const struct node *child = at->beyond ? NULL : map_get(&at->node->children, name);
        int r = 0;
        if (child && child->kind == NODE_LINK)
            r = follow(at, child->target);
        else if (child)
            at->node = child;
        else if (!slice_equal(name, SLICE("..")))
            at->beyond++;
        else if (at->beyond)
            at->beyond--;
        else if (at->node->parent)
            at->node = at->node->parent;
        else
            r = -EXDEV;
        if (r < 0)
            return r;
    }
    return 0;
}

static int check_node(const char *path, const struct node *node, void *arg, struct error *err)
{
    const struct tree *tree = arg;
    int r = node->kind == NODE_LINK ? follow(&(struct position){node->parent}, node->target) : 0;
    if (r == -ELOOP)
        return error_say(err, -EINVAL, "the link %s leads in a circle", path);
    if (r < 0)
        return error_say(err, -EINVAL,
                         "the link %s leads outside the function's folder, to %s: copy what it "
                         "names, or %s",
                         path, node->target,
                         tree->is_exact ? "remove it" : "list it in .kaonignore");
    return 0;
}

static bool has_file(const struct node *node)
{
    MAP_FOR_EACH(child, &node->children)
        if (has_file(child->value))
            return true;
    return node->kind == NODE_FILE;
}

bool tree_has_file(const struct tree *tree)
{
    return has_file(tree->root);
}

int tree_check(const struct tree *tree, struct error *err)
{
    int r = tree_walk(tree, check_node, (void *)tree, err);
    if (r == 0 && !tree_has_file(tree))
        return error_say(err, -EINVAL, "it is empty: there are no files, or all are ignored");
    return r;
}
