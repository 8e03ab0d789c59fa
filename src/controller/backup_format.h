/* backup_format.h: what a backup's writer and its reader agree on. docs/backup.md describes it. */
#pragma once

#include "base/json.h"
#include "base/map.h"

#define BACKUP_MANIFEST "kaon-backup.json"
#define BACKUP_END "kaon-backup.end"
#define BACKUP_BUNDLES "bundles/"
#define BACKUP_LARGEST_MANIFEST (256 * KIB)

enum { BACKUP_FORMAT = 1, BACKUP_MOST_LOST_BUNDLES = 1000 };

/* The files whose digests the manifest has. */
enum backup_part {
    BACKUP_SIGNING_KEY,
    BACKUP_SECRETS_KEY,
    BACKUP_OBJECTS,
    BACKUP_QUEUE,
    BACKUP_PART_COUNT,
};

extern const char *const backup_part_names[BACKUP_PART_COUNT];

/* Appends a line of objects.jsonl for a key of the store, unless the key follows from others or is
 * of no use elsewhere. */
void backup_append_record(struct buffer *out, const char *key, struct slice value);

/* Passes each line of such a file to visit, parsed, until that fails. Blocks. */
int backup_each_record(int file, int (*visit)(json_t *record, struct error *err, void *arg),
                       void *arg, struct error *err);

/* Adds the digests of the bundles that an object, which may be NULL, names to a set. */
void backup_note_bundles(const json_t *object, struct map *digests);
