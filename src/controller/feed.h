/* feed.h: the controller's one standing watch on the store.
 *
 * It tells watchers and staffing that there is something to read, and has the logs of deleted
 * functions removed. Each watcher then reads the store's history at its own pace, so none needs a
 * queue. Those of one prefix form an audience, and a change wakes no audience but its own. */
#pragma once

#include "base/list.h"
#include "controller/reply.h"

struct audience;
struct feed;

/* A member of each watcher. */
struct feed_reader {
    struct list_node node;
    struct audience *audience; /* NULL if it hears of every revision */
    struct reply *reply;
    int64_t seen; /* every change up to this revision; -1 until it is known where "now" is */
};

struct feed *feed_start(struct controller *controller);

/* For when the logs have become ours: removes those of functions that went before then. */
void feed_sweep_logs(struct feed *feed);

/* Pumps the reader's reply whenever a key under the prefix may have changed. With a NULL prefix,
 * whenever the revision rises, and at each feed_wake. */
void feed_subscribe(struct feed *feed, struct feed_reader *reader, const char *prefix);
void feed_unsubscribe(struct feed *feed, struct feed_reader *reader);
void feed_wake(struct feed *feed);

/* Moves the reader past the changes that are not for it. Returns whether it has then seen all that
 * the store is known to have. */
bool feed_catch_up(const struct feed *feed, struct feed_reader *reader);
