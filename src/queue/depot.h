/* depot.h: the queue as tables in one SQLite file. Everything here blocks; one thread at a time.
 */
#pragma once

#include "base/map.h"
#include "queue/queue.h"

struct depot;

/* Copies its arguments, and touches no file yet. */
struct depot *depot_new(const char *path, int64_t capacity, int64_t retention_ms);
void depot_free(struct depot *depot);

/* Opens or makes the file, unless it is open. The calls below need that to have worked. */
int depot_connect(struct depot *depot, struct error *err);

/* Closes the file, and forgets a transaction that is open. */
void depot_disconnect(struct depot *depot);

void depot_read(struct depot *depot, const struct queue_query *query, struct queue_result *result);

/* Starts a transaction. Without may_grow, whatever would add to the queue gets -ENOSPC. It puts
 * a struct queue_change, which the caller frees, in changes for each mailbox that it looks at. */
void depot_begin(struct depot *depot, bool may_grow, struct map *changes);

void depot_apply(struct depot *depot, struct queue_write *write);

/* A slice of what time brings: delayed events fall due, results and keys expire, the file shrinks.
 */
void depot_tidy(struct depot *depot);

/* Commits, or on any failure since depot_begin rolls back. */
int depot_end(struct depot *depot, struct error *err);

/* The halves of depot_end. After the first, the rows are as they will be committed. The second
 * rolls back if code, which err then explains, is negative. */
int depot_seal(struct depot *depot, struct error *err);
int depot_conclude(struct depot *depot, int code, struct error *err);

/* When depot_tidy next has work, in milliseconds since 1970; INT64_MAX for never. */
int64_t depot_next_tidy_ms(struct depot *depot);

/* Copying the depot to a file. Transactions may come between the steps. */
struct depot_export;

struct depot_export *depot_export_new(struct depot *depot, const char *path);

/* -EAGAIN until it has finished or failed. */
int depot_export_step(struct depot_export *export, struct error *err);

void depot_export_free(struct depot_export *export);

/* Filling the depot from such a file, which is attached for the length of one transaction. */
int depot_attach(struct depot *depot, const char *path, struct error *err);
void depot_import(struct depot *depot);
void depot_detach(struct depot *depot);
