/* queue.h: hands out a few slots, with the namespaces taking turns. Loop thread only.
 *
 * Each ticket is for a round, and no namespace has two in one round. So a namespace that brings a
 * hundred builds delays another's next build by one of them. */
#pragma once

#include <stdint.h>

#include "base/list.h"

enum { QUEUE_MOST_PER_NAMESPACE = 1000 };

/* Set slots, and leave the rest zero. */
struct queue {
    int64_t slots;
    struct list waiting, admitted;
    int64_t round; /* of the ticket last admitted */
};

/* A member of whatever waits. */
struct ticket {
    const char *namespace;
    void (*on_admitted)(struct ticket *ticket); /* must not join or leave */

    struct list_node node;
    struct queue *queue;
    int64_t round;
};

/* May admit the ticket before returning. False if its namespace has too many already. */
bool queue_join(struct queue *queue, struct ticket *ticket);

bool queue_is_waiting(const struct ticket *ticket);

/* Gives up the place or the slot, if the ticket has one. May admit another before returning. */
void queue_leave(struct ticket *ticket);
