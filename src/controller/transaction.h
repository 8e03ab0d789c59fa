/* transaction.h: reads and writes to the store that take effect as one step. Loop thread only.
 *
 * A plan is an ordinary function that reads, decides and notes changes. A read of something not yet
 * fetched gives -EAGAIN, which the plan passes up; it is run again from the top once the data is
 * here. The changes are committed only if nothing that was read has changed; otherwise the plan
 * starts afresh. So a plan must have no other effect. */
#pragma once

#include "store/store.h"

struct transaction;
struct transactions;

struct transaction_events {
    /* Returns 0 to commit, or a negative errno with err filled. */
    int (*plan)(struct transaction *transaction, struct error *err, void *arg);
    /* Called once. After a commit, the result's page has the revision of the last change. */
    store_done_fn *done;
};

/* While it has no transaction, it is one plain allocation. */
struct transactions *transactions_new(uv_loop_t *loop, struct store *store);

bool transactions_are_under_way(const struct transactions *all);

/* For when the store has passed to another process: later ones fail with -EBUSY. */
void transactions_close(struct transactions *all);

/* The revision of the latest commit that any transaction has been told of, or 0. */
int64_t transactions_last_revision(const struct transactions *all);

/* Those with the same subject, unless it is NULL, take turns, so that they do not keep undoing each
 * other's work. Borrows events, and may call them before returning. */
void transaction_start(struct transactions *all, const char *subject,
                       const struct transaction_events *events, void *arg);

/* These lend what they find until the plan returns. *ret is NULL for an absent key. */
int transaction_get(struct transaction *transaction, const char *key,
                    const struct store_entry **ret);
int transaction_list(struct transaction *transaction, const char *prefix,
                     const struct store_page **ret);

/* A copy of the keys under a prefix, in whatever shape suits its owner, that lasts from one
 * transaction to the next. It starts with all but the first three fields zero. */
struct transaction_mirror {
    const char *prefix;
    void (*clear)(struct transaction_mirror *mirror);
    void (*take)(struct transaction_mirror *mirror, const struct store_entry *change);
    bool is_filled;
    int64_t revision; /* it has every change up to this one, and no other */
};

/* Makes the mirror at least as new as what the plan has read so far, by fetching what has changed.
 * The commit fails if a key has come or changed since, but not if one has gone. The plan must not
 * read the same prefix in any other way. */
int transaction_consult(struct transaction *transaction, struct transaction_mirror *mirror);

/* Has run(arg) called off the loop before the plan's next run. Returns -EAGAIN. */
int transaction_await(struct transaction *transaction, void (*run)(void *arg), void *arg);

/* These copy their arguments, and replace an earlier change to the key. Reads do not see them. */
void transaction_put(struct transaction *transaction, const char *key, struct slice value);
void transaction_delete(struct transaction *transaction, const char *key);
void transaction_delete_prefix(struct transaction *transaction, const char *prefix);

/* Forgets the changes noted so far. */
void transaction_discard(struct transaction *transaction);
