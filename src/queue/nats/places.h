/* places.h: where in the stream each row of the depot was last put, and which rows the open
 * transaction has touched. Both are tables, so they roll back with it. Failures stick in sql. */
#pragma once

#include "queue/nats/frame.h"
#include "queue/sql.h"

struct place {
    int64_t sequence; /* of the message in which the row's entry starts */
    int64_t offset;   /* what the messages before that one cost, from an arbitrary start */
};

void places_create(struct sql *sql);

/* From now on every change of a row touches it. */
void places_watch(struct sql *sql);

/* Notes that the entry is in the stream. Returns by how many bytes the live entries have grown. */
int64_t places_note(struct sql *sql, const struct entry *entry, struct place place);

/* False if no row has a place. */
bool places_find_oldest(struct sql *sql, struct place *ret);

/* Touches the rows that were put before this offset, so that they are put again. */
void places_touch_before(struct sql *sql, int64_t offset);

/* Calls take with the entry of each row that was touched, until it fails, and forgets them. */
typedef int places_take_fn(struct slice entry, void *arg, struct error *err);
int places_drain(struct sql *sql, places_take_fn *take, void *arg, struct error *err);
