/* depot_rows.h: the depot's tables, and the steps that keep them consistent with each other.
 *
 *   events ──┬──► bodies ◄── shares     notes: results and keys     logs ◄── records
 *   letters ─┘                          mailboxes, totals: counts, so that nothing is counted
 *
 * An event's text is written once, however many mailboxes get it and wherever it moves. */
#pragma once

#include "queue/depot.h"
#include "queue/sql.h"

/* What a row and its indexes count for, beside the text that it holds. */
enum { DEPOT_ROW_BYTES = 256 };

enum { DEPOT_SCHEMA_VERSION = 1 };

/* A table that a replica may add for itself. It is no part of the queue. */
#define DEPOT_REPLICA_TABLE "places"

struct depot_totals {
    int64_t newest_id, bytes;
};

struct depot {
    struct sql sql;
    char *path;
    int64_t capacity, retention_ms;
    int file, journal; /* only to hold disk space with */
    bool shrinking;
    struct depot_totals committed;

    /* Of the open transaction. */
    struct depot_totals totals;
    struct map *changes;
    int64_t now_ms;
    bool may_grow, has_grown;
};

/* Reads the committed totals from their table. */
void depot_read_totals(struct depot *depot);

/* A row of events or of letters. It owns its strings, and has one hold on its body. */
struct depot_item {
    int64_t id, due_ms, body, size;
    bool begun;
    char *mailbox, *function, *result;
};

void depot_item_release(struct depot_item *item);
#define AUTO_ITEM CLEANUP(depot_item_release)

/* A mailbox's counts as the transaction has left them. */
struct queue_change *depot_mailbox(struct depot *depot, const char *name);

/* Writes those counts to their table. */
void depot_save_mailboxes(struct depot *depot);

/* Each returns false if there is none. */
bool depot_find_event(struct depot *depot, int64_t id, struct depot_item *ret);
bool depot_find_first(struct depot *depot, const char *mailbox, struct depot_item *ret);
bool depot_find_overdue(struct depot *depot, struct depot_item *ret);
bool depot_find_letter(struct depot *depot, int64_t id, struct depot_item *ret);

/* Gives an item with one hold on the new body, and no strings. */
struct depot_item depot_add_body(struct depot *depot, struct slice label, struct slice text);
void depot_hold_body(struct depot *depot, const struct depot_item *item);
void depot_release_body(struct depot *depot, const struct depot_item *item);

/* Adding a row gives it the item's hold on the body, and removing one gives the hold back. */
void depot_add_event(struct depot *depot, const struct depot_item *item,
                     const struct queue_recipient *recipient);
void depot_remove_event(struct depot *depot, const struct depot_item *item);
void depot_add_letter(struct depot *depot, const struct depot_item *item,
                      const struct queue_verdict *verdict);
void depot_remove_letter(struct depot *depot, const struct depot_item *item);

/* The text of a note that has not expired, which the caller frees, or NULL. */
char *depot_find_note(struct depot *depot, const char *name, int64_t *ret_time_ms);
/* The name must be free. */
void depot_add_note(struct depot *depot, const char *name, struct slice text);
/* Returns how many bytes that freed. */
int64_t depot_remove_note(struct depot *depot, const char *name);
