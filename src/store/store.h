/* store.h: ordered keys and their values, with a history of changes. Loop thread only.
 *
 * One counter, the revision, rises with every change to any key, and no two changes share a value
 * of it. So a reader that knows one revision can learn exactly what came after. Keys are printable
 * ASCII.
 *
 * Every call copies its arguments and calls done exactly once, never before returning. A store that
 * cannot be reached gives -EHOSTDOWN. Only then, or with -EIO from a failing disk, may a commit
 * that failed have taken effect, as its error will say. A watch that waits goes on waiting. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "base/slice.h"

struct store;

struct store_options {
    const char *url; /* "sqlite:PATH", or as in etcd_url.h */

    /* The oldest changes are compacted away once the history passes either bound. */
    int64_t history_changes, history_bytes;
};

/* A key with its value, or one change to a key. */
struct store_entry {
    char *key;
    int64_t revision;      /* of the key's last change */
    struct slice value;    /* data is NULL if the change deleted the key */
    struct slice previous; /* in a change; data is NULL if it made the key */
};

struct store_page {
    struct store_entry *entries;
    size_t count;
    int64_t revision; /* the store's when it was read; for a watch, where the next one goes on */
    bool more;        /* the page was full: another call may find more */
};

/* Valid during the callback. */
struct store_result {
    int code; /* 0, or a negative errno that error explains */
    struct error error;
    struct store_page page; /* the callee may keep it, by leaving zeros in its place */
};

typedef void store_done_fn(struct store_result *result, void *arg);

struct store_range {
    const char *key;
    bool prefix;      /* every key that starts so, in order */
    const char *from; /* skips the keys before this one; may be NULL */
    size_t limit;     /* a page ends after this many, or once it is large; 0 reads all at once */
};

struct store_watch {
    const char *prefix;
    int64_t after;
    bool wait; /* until the store's revision is past after */
};

/* For a key: its revision is still this one, which it has had, or it is absent and this is 0. For a
 * prefix: no key under it has a later one than this, which is that of a read's page. */
struct store_guard {
    const char *key;
    bool prefix;
    int64_t revision;
};

enum store_action { STORE_PUT, STORE_DELETE, STORE_DELETE_PREFIX };

struct store_change {
    enum store_action action;
    const char *key;
    struct slice value;
};

/* No two changes may touch the same key. */
struct store_commit {
    const struct store_guard *guards;
    size_t guard_count;
    const struct store_change *changes;
    size_t change_count;
};

/* A lease is a key that is deleted, as an ordinary change, unless its holder keeps renewing it.
 * Renewing is no change, so the key's revision is the lease's fencing number: each new holder gets
 * a higher one, and a commit that has it as a guard fails once the lease has passed on. */
struct store_lease {
    const char *key;
    struct slice holder; /* the key's value; no two holders have the same */
    int64_t ttl_ms;      /* it lasts at least this long, the same at each renewal; 0 gives it up */
};

/* May block. */
int store_open(uv_loop_t *loop, const struct store_options *options, struct store **ret,
               struct error *err);

/* Sees every commit that has been acknowledged. */
void store_read(struct store *store, const struct store_range *range, store_done_fn *done,
                void *arg);

/* Gives the next page of changes, oldest first; it is empty if only other keys changed. -ERANGE if
 * the history no longer reaches back that far, or the store has never got that far. */
void store_watch(struct store *store, const struct store_watch *watch, store_done_fn *done,
                 void *arg);

/* Makes all the changes, in order, or none: -ESTALE if a guard fails, -ENOSPC if there is no room,
 * -EFBIG if they are too large. On success they are on disk, and the page's revision is the last
 * one's. */
void store_commit(struct store *store, const struct store_commit *commit, store_done_fn *done,
                  void *arg);

/* Takes a free lease, or renews or gives up the holder's own. Unless it was given up, the page has
 * the key as it now is; the result is -EBUSY if that is another holder's. */
void store_lease(struct store *store, const struct store_lease *lease, store_done_fn *done,
                 void *arg);

/* Pending calls finish first, and must start no others. A watch that waits gets -ECANCELED, and so
 * may any call to another machine. Not from within a callback. */
void store_close(struct store *store);

/* Leaves an empty page. */
void store_page_release(struct store_page *page);
