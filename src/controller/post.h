/* post.h: the built-in queue, as the controller runs it. Made when first needed, and then for good.
 *
 *   sending ──► order ──► queue ──► dispatch ──► carriers' streams
 *      ▲          ▲        ▲ │                        │
 *  directory      │        sorter                     │
 *                 └───────────────── carriers ◄───────┘ settle
 */
#pragma once

#include "base/map.h"
#include "controller/call.h"
#include "controller/directory.h"
#include "queue/queue.h"

struct post {
    struct controller *controller;
    struct queue *queue;         /* NULL once it has been closed */
    struct directory *directory; /* NULL until the queue has been surveyed */
    struct dispatch *dispatch;
    struct sorter *sorter;

    struct map awaited;     /* a result's name: struct list of those who wait for it */
    size_t unwritten_bytes; /* of the orders on their way to the disk */

    struct list waiting; /* calls, for the directory */
    bool is_asking;      /* the store, for the revision that some of them need */

    /* Of the survey. */
    size_t surveying;
    char *surveyed; /* the last name */
    bool has_failed;
    struct timer *retry;
};

/* Makes controller->post, unless it exists. */
int post_open(struct controller *controller, struct error *err);

/* Opens the queue if an earlier run left one, and always in a cluster. */
void post_resume(struct controller *controller);

/* For when no reply uses the queue. False while anything else does. Accepts NULL. */
bool post_close(struct post *post);

/* For a queue that could not be closed in time: it will not be taken from a successor. Accepts
 * NULL. */
void post_let_go(struct post *post);

/* For the start of a handler. True if controller->post exists, and its directory shows every write
 * that was acknowledged before the call came. If not, it takes over the request, and calls the
 * handler again when that is so. */
bool post_is_ready(const struct call *call, void (*handler)(const struct call *call));

/* Finds a trigger that has mailboxes: -ENOENT if there is none, -EINVAL if it is a route. */
int post_find_trigger(struct post *post, const char *namespace, const char *name,
                      const struct directory_trigger **ret, struct error *err);
