/* database.h: the store's tables in a SQLite file. Every call blocks; use one thread at a time.
 *
 *   entries: key -> revision, value                 what is there now
 *   history: revision -> key, value, previous       the latest changes, without a gap
 *   leases:  key -> revision, ttl_ms, due_ms        made by the first lease; due_ms is monotonic
 *
 * The newest row of the history is never compacted, so it also says what the revision is. */
#pragma once

#include "store/store.h"

struct database;

int database_open(const char *path, const struct store_options *options, struct database **ret,
                  struct error *err);

/* Accepts NULL. */
void database_close(struct database *database);

/* These fill page, which the caller releases even on failure. */
int database_read(struct database *database, const struct store_range *range,
                  struct store_page *page, struct error *err);
int database_changes(struct database *database, const struct store_watch *watch,
                     struct store_page *page, struct error *err);

/* Any number of commits go to disk together: begin, apply each, then end. -ESTALE from apply leaves
 * the others standing; after any other failure, call database_abandon. */
int database_begin(struct database *database, struct error *err);
int database_apply(struct database *database, const struct store_commit *commit,
                   int64_t *ret_revision, struct error *err);
int database_end(struct database *database, struct error *err);
void database_abandon(struct database *database);

/* These go between begin and end too, and -EBUSY leaves the others standing. *ret_next_ms is how
 * long the next lease has left, or negative if there is none. */
int database_lease(struct database *database, const struct store_lease *lease,
                   struct store_page *page, struct error *err);
int database_expire(struct database *database, int64_t *ret_next_ms, struct error *err);

/* Whether a lease has ever been taken. */
bool database_has_leases(const struct database *database);
