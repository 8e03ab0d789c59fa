/* usage_keeper.h: holds the book of usage, and keeps it on disk. Only the leader has one, and only
 * from when it is first wanted. */
#pragma once

#include "controller/reply.h"
#include "controller/usage_book.h"

/* A member of a handler's state. Its holder takes node out of its list when the reply ends. */
struct usage_waiter {
    struct list_node node;
    struct reply *reply;
};

/* The book; or NULL while it is being read, and the waiter's reply is pumped once it has been. */
const struct usage_book *usage_keeper_book(struct usage_waiter *waiter);

/* Adds a sender's rows, unless it has had that batch. The book must have been read. */
void usage_keeper_add(struct usage_keeper *keeper, int64_t batch, struct slice rows);

/* The rest accept NULL. */

void usage_keeper_remove(struct usage_keeper *keeper, const char *uid);

/* Removes the functions that the store no longer has. */
void usage_keeper_sweep(struct usage_keeper *keeper);

/* To be called until it returns true: all is on disk for the next leader, or cannot be. */
bool usage_keeper_close(struct usage_keeper *keeper);
