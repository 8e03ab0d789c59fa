/* bundle.h: a function's files in one canonical form, so that equal contents have equal digests.
 *
 * A bundle is an uncompressed tar of sorted regular files, folders and inward links, with no times
 * or owners. Everything here blocks, and is safe on any thread. A source that is refused gives
 * -EFBIG if it is past a limit, and -EINVAL otherwise. Bundles and archives are read from their
 * start, wherever their offset is. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct bundle_limits {
    int64_t bytes; /* of all files together, unpacked */
    int64_t files; /* folders and links count too */
};

/* Writes to out the bundle of a file, folder, zip or tar, honouring .kaonignore. A folder's own
 * is read as if it began with the lines of rules. */
int bundle_pack(const char *path, const char *rules, const struct bundle_limits *limits, int out,
                struct error *err);

/* The same for an open zip or tar, which may be a bundle already. */
int bundle_pack_archive(int archive, const struct bundle_limits *limits, int out,
                        struct error *err);

/* Writes to out the bundle of an open folder, ignoring nothing: of all that is in it, or, unless
 * only is NULL, of the entry of that name. Nothing may be changing the folder. -ENODATA if
 * there is no file to pack. */
int bundle_pack_exactly(int folder, const char *only, const struct bundle_limits *limits, int out,
                        struct error *err);

/* One of the things that a bundle is put together from. */
struct bundle_part {
    const char *name; /* its path in the bundle; "." is the root */
    int fd;           /* a file or a folder; borrowed */
    bool unpack;      /* if it holds a zip or tar, what is in that goes at the root instead */
};

struct bundle_draft;

/* The caller frees *ret. */
int bundle_draft_new(const struct bundle_limits *limits, struct bundle_draft **ret,
                     struct error *err);

/* Copies the part in, less what is ignored. Its files take the place of earlier parts' files. */
int bundle_draft_add(struct bundle_draft *draft, struct bundle_part part, struct error *err);

int bundle_draft_write(const struct bundle_draft *draft, int out, struct error *err);

void bundle_draft_free(struct bundle_draft **draft);
#define AUTO_BUNDLE_DRAFT CLEANUP(bundle_draft_free)

/* Writes to out the bundle of one file. */
int bundle_pack_text(const char *name, struct slice text, int out, struct error *err);

/* The end of name that makes bundle_pack take it for an archive, such as ".tar.gz", or NULL. */
const char *bundle_archive_suffix(const char *name);

/* A number that changes when a file that bundle_pack would read does. Reads no contents. */
uint64_t bundle_stamp(const char *path, const char *rules, const struct bundle_limits *limits);

/* Checks the bytes against digest (-EBADMSG), and only then unpacks them into the empty folder dir,
 * readable by every user. */
int bundle_unpack(int bundle, const char *digest, int dir, struct error *err);

/* The same for a bundle that was checked as it came. */
int bundle_unpack_checked(int bundle, int dir, struct error *err);

/* Calls found with the path of each file and link, in order. A program has an execute bit, or
 * starts as a script or an ELF file does. */
typedef void bundle_found_fn(const char *path, bool program, void *arg);
int bundle_list(int bundle, bundle_found_fn *found, void *arg, struct error *err);

struct bundle_entry {
    const char *path;
    const char *target; /* of a link; NULL for a file */
    bool executable;
    int64_t size;
};

struct bundle_visitor {
    /* True to be given the entry's contents next. */
    bool (*on_entry)(const struct bundle_entry *entry, void *arg);
    /* A negative errno ends the visit with that result. */
    int (*on_piece)(struct slice piece, void *arg, struct error *err);
};

/* Goes through the files and links, in order. */
int bundle_visit(int bundle, const struct bundle_visitor *visitor, void *arg, struct error *err);

/* Appends one file's contents to out. -ENOENT if it is absent, -EFBIG past limit bytes. */
int bundle_read_file(int bundle, const char *path, size_t limit, struct buffer *out,
                     struct error *err);
