/* inventory.h: what the store's objects still need, and so what may be collected. docs/disk.md
 * states the rules. It reads no store, disk or clock. */
#pragma once

#include "base/json.h"
#include "base/map.h"

/* All zeros but for the first two members is an empty one. */
struct inventory {
    int64_t keep; /* the newest revisions of each function */
    const struct map
        *to_thin; /* NAMESPACE/NAME of the functions that may lose some; NULL for all */

    struct map named;        /* a set: each digest that any object has, in any field */
    struct map lineages;     /* by NAMESPACE/NAME */
    int64_t oldest_build_ms; /* when the oldest unfinished build was asked for; 0 if none is */
    bool is_restoring;       /* the objects are not all there */
};

/* Takes each key of the store, in any order. */
void inventory_add(struct inventory *inventory, const char *key, struct slice value);

/* Then: a list of {namespace, name, uid, numbers}, for each function that has revisions to spare.
 * The caller owns it. */
json_t *inventory_spare_revisions(const struct inventory *inventory);

void inventory_release(struct inventory *inventory);
