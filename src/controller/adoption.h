/* adoption.h: makes a backup's objects this server's own, as changes to its store that wait on the
 * disk. All that takes an err blocks, and so does freeing. One thread at a time.
 *
 * They come in an order in which each finds what it needs: triggers after functions, and those
 * after all else. The same backup gives the same order again. */
#pragma once

#include "controller/backup_reader.h"

struct adoption;

struct adopter {
    const struct keyring *keyring;
    const json_t *installed_types; /* name: true */
    bool in_cluster;
};

/* Checks every object; -EINVAL for one that no server could have stored. Borrows both. */
int adoption_prepare(const struct backup_contents *backup, const struct adopter *adopter,
                     struct adoption **ret, struct error *err);

/* Lends sentences on what will not work as it did. */
json_t *adoption_notices(const struct adoption *adoption);

/* Gives the batch with this number, from 0, as {KEY: VALUE}; or NULL past the last. Each fits in a
 * commit. Numbers must rise from call to call. The caller owns *ret. */
int adoption_read_batch(struct adoption *adoption, int64_t number, json_t **ret, struct error *err);

/* Accepts a NULL *adoption. */
void adoption_free(struct adoption **adoption);
