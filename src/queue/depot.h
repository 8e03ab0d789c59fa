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

/* When depot_tidy next has work, in milliseconds since 1970; INT64_MAX for never. */
int64_t depot_next_tidy_ms(struct depot *depot);
