/* feed.h: the controller's one standing watch on the store.
 *
 * It tells watchers and staffing that there is something to read, and has the logs of deleted
 * functions removed. Each watcher then reads the store's history at its own pace, so none needs a
 * queue. */
#pragma once

#include "base/list.h"
#include "controller/reply.h"

struct feed;

/* A member of each watcher. */
struct feed_reader {
    struct list_node node; /* list_remove ends the subscription */
    struct reply *reply;
};

struct feed *feed_start(struct controller *controller);

/* For when the logs have become ours: removes those of functions that went before then. */
void feed_sweep_logs(struct feed *feed);

/* The latest revision that the store is known to have. */
int64_t feed_revision(const struct feed *feed);

/* Pumps the reader's reply whenever the revision rises, and at each feed_wake. */
void feed_subscribe(struct feed *feed, struct feed_reader *reader);
void feed_wake(struct feed *feed);
