/* source.h: fills a tree from what users hand in, less what is ignored. Private to bundles. */
#pragma once

#include <sys/stat.h>

#include "bundle/tree.h"

/* A bundle's first entry is its root, with this for its owner's name. That tells it from any other
 * tar: its files have been chosen already, and none is ignored a second time. */
#define SOURCE_BUNDLE_MARK "kaon-bundle-1"

/* Walks the folder that is the tree's store, with rules in force before its own. Mixes the state of
 * every file into *stamp. */
int source_read_folder(struct tree *tree, const char *rules, uint64_t *stamp, struct error *err);

/* The same with no rules. Unless only is NULL, it takes just the top entry of that name. */
int source_read_folder_exactly(struct tree *tree, const char *only, struct error *err);

/* What becomes of a single folder that holds all of an archive's files. */
enum source_wrapping { SOURCE_UNWRAP, SOURCE_KEEP_WRAPPING };

/* Copies the contents into the tree's store, an empty file. */
int source_read_archive(struct tree *tree, int archive, enum source_wrapping wrapping,
                        struct error *err);

/* Checks the finished tree, and writes its bundle to out. */
int source_write_bundle(const struct tree *tree, int out, struct error *err);

/* Differs once the file has been written, replaced or renamed. */
uint64_t source_stamp(const struct stat *status);

static inline int source_refuse_special(const char *path, struct error *err)
{
    return error_say(err, -EINVAL, "%s is a device, pipe or socket, which a function cannot hold",
                     path);
}
