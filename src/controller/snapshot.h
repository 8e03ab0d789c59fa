/* snapshot.h: every key of the store as it was at one revision, read a page at a time while writes
 * go on. Loop thread only.
 *
 * Each page is as new as its read. So before one is used, the history since the first is gone
 * through: a key's first change there tells what it was, and its later forms are passed over. */
#pragma once

#include "store/store.h"

struct snapshot;

struct snapshot_events {
    /* Once for each key, in no order. */
    void (*on_key)(const char *key, struct slice value, void *arg);
    /* Ends a step. It may start the next, or free the snapshot. */
    void (*on_step)(int code, const struct error *err, void *arg);
};

/* Borrows events. Its moment is that of the first step. */
struct snapshot *snapshot_new(struct store *store, const struct snapshot_events *events, void *arg);

/* Makes one call to the store. */
void snapshot_step(struct snapshot *snapshot);
bool snapshot_is_complete(const struct snapshot *snapshot);

/* Accepts NULL. Not during a step. */
void snapshot_free(struct snapshot *snapshot);
