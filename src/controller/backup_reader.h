/* backup_reader.h: a backup that anyone may have written. No name in it is ever used as a path. All
 * that takes an err blocks, and so does closing. One thread at a time. */
#pragma once

#include "base/digest.h"
#include "controller/backup_format.h"
#include "model/settings.h"

struct backup_contents {
    json_t *manifest;
    struct digest id; /* the manifest's */
    struct keyring *keyring;
    int objects;        /* for backup_each_record */
    char *queue_path;   /* for queue_import */
    struct map bundles; /* the digests of those that it has */
};

/* Goes through the whole archive, which it borrows. -EINVAL unless all that the manifest lists is
 * there and sound. The caller closes *ret. */
int backup_read(int archive, const struct settings *settings, struct backup_contents **ret,
                struct error *err);

/* Checks that each of a set of digests is in the backup, or was lost before it was taken. */
int backup_require_bundles(const struct backup_contents *contents, const struct map *digests,
                           struct error *err);

/* Goes through the archive again, and stores its bundles. */
int backup_keep_bundles(int archive, struct error *err);

/* Accepts a NULL *contents. */
void backup_close(struct backup_contents **contents);
