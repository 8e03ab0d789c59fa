/* bundle.h: a function's files in one canonical form, so that equal contents have equal digests.
 *
 * A bundle is an uncompressed tar of sorted regular files, folders and inward links, with no times
 * or owners. Everything here blocks, and is safe on any thread. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct bundle_limits {
    int64_t bytes; /* of all files together, unpacked */
    int64_t files;
};

/* Writes to out the bundle of a file, folder, zip or tar, honouring .kaonignore. */
int bundle_pack(const char *path, const struct bundle_limits *limits, int out, struct error *err);

/* The same for an open zip or tar, which may be a bundle already. */
int bundle_pack_archive(int archive, const struct bundle_limits *limits, int out,
                        struct error *err);

/* Writes to out the bundle of one file. */
int bundle_pack_text(const char *name, struct slice text, int out, struct error *err);

/* Checks the bytes against digest (-EBADMSG), and only then unpacks them into the empty folder dir,
 * readable by every user. */
int bundle_unpack(int bundle, const char *digest, int dir, struct error *err);
