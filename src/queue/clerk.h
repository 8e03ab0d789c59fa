/* clerk.h: what the drivers share: a thread that owns a depot and serves the calls of queue.h. */
#pragma once

#include "queue/depot.h"
#include "queue/driver.h"

/* Keeps the queue somewhere else, of which the depot is then only an index. Called on the thread.
 * A member of the driver's own state. */
struct replica {
    /* Before each batch: connects the depot, and makes sure that it is up to date. -ESTALE once
     * another opener has taken over. */
    int (*attend)(struct replica *replica, struct error *err);
    /* Ends a transaction of the depot's, in place of depot_end. */
    int (*end)(struct replica *replica, struct error *err);
    /* After each batch: a slice of its own housekeeping. */
    void (*tidy)(struct replica *replica);
    /* When that next has work, as with depot_next_tidy_ms. */
    int64_t (*next_tidy_ms)(struct replica *replica);
    /* On the loop, before closing: from now on the thread must wait for nothing that is away. */
    void (*hurry)(struct replica *replica);
    /* On the loop, once the thread has ended. */
    void (*free)(struct replica *replica);
};

/* Takes the depot and the replica, which may be NULL. */
struct queue *clerk_open(uv_loop_t *loop, const struct queue_options *options, struct depot *depot,
                         struct replica *replica);
