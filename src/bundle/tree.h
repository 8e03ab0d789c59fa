/* tree.h: the files of a source, gathered before any is written. Private to bundles.
 *
 * It holds names and sizes only; contents stay on disk. Whatever fills it, its shape rules out a
 * name that escapes, a name used twice and anything below a file or a link. */
#pragma once

#include "base/map.h"
#include "bundle/bundle.h"

enum { TREE_LONGEST_PATH = 1024, TREE_DEEPEST = 64 };

enum node_kind { NODE_FOLDER, NODE_FILE, NODE_LINK };

struct node {
    enum node_kind kind;
    struct node *parent;
    struct map children; /* of a folder, by name */
    char *target;        /* of a link; owned */
    bool executable;
    int64_t size;
    int64_t offset; /* in the tree's store, if that is a file */
};

struct tree {
    struct node *root;
    int store;     /* owned: the folder that was walked, or one file with all the contents */
    bool in_place; /* which of the two */
    bool is_exact; /* nothing is ignored */
    struct bundle_limits limits, used;
};

/* Takes store. */
struct tree tree_make(const struct bundle_limits *limits, int store, bool in_place);
void tree_release(struct tree *tree);
#define AUTO_TREE CLEANUP(tree_release)

/* Adds a node and the folders above it. A folder may be added again, and "." is the root. */
int tree_add(struct tree *tree, const char *path, enum node_kind kind, struct node **ret,
             struct error *err);

/* Adds a link to target, and copies that. */
int tree_add_link(struct tree *tree, const char *path, const char *target, struct error *err);

/* Counts bytes of the file at path against the limit. */
int tree_count_bytes(struct tree *tree, const char *path, int64_t bytes, struct error *err);

/* Follows no link. NULL if there is nothing at path. */
struct node *tree_find(const struct tree *tree, const char *path);

/* Frees folder's child of that name, with all below it. */
void tree_remove(struct node *folder, const char *name);

/* Makes the root's child of that name the root, and frees the rest. */
void tree_descend(struct tree *tree, const char *name);

/* Calls visit for each node but the root, folders before their children and by name among
 * siblings, until it fails. */
typedef int tree_visit_fn(const char *path, const struct node *node, void *arg, struct error *err);
int tree_walk(const struct tree *tree, tree_visit_fn *visit, void *arg, struct error *err);

bool tree_has_file(const struct tree *tree);

/* Fails if the finished tree has no file, or a link that leads out of it. */
int tree_check(const struct tree *tree, struct error *err);
