/* crowd.h: keeps the number of a server's connections, and the memory held for them, in bounds.
 *
 * Turning newcomers away would let whoever holds connections open shut everyone else out. So room
 * is made instead: for a connection, by evicting the one whose client has been waited for longest,
 * and for memory, by evicting those that have held much of it longest. */
#pragma once

#include "base/list.h"

/* Up to here a member's memory is bounded by the number of members, and is not counted. */
enum { CROWD_LIGHT = 16 * KIB };

/* All zeros but for the bounds, of which 0 is none. */
struct crowd {
    size_t most, most_weight;

    size_t count, weight;
    struct list waiting, heavy;
    int64_t quiet_until_ms; /* about evictions, in the log */
};

struct crowd_member {
    struct crowd *crowd; /* NULL once it has left or been evicted: every call then does nothing */
    const struct crowd_manner *manner;
    struct list_node waiting, heavy;
    size_t weight;
};

/* Neither may call into the crowd. */
struct crowd_manner {
    size_t (*weigh)(const struct crowd_member *member);
    void (*evict)(struct crowd_member *member);
};

/* False if it is full of members that are being served. */
bool crowd_can_grow(const struct crowd *crowd);

/* The member starts as a waiting one. Borrows manner. */
void crowd_join(struct crowd *crowd, struct crowd_member *member,
                const struct crowd_manner *manner);
void crowd_leave(struct crowd_member *member);

/* Saying again that it waits sends it to the back of the line. */
void crowd_set_waiting(struct crowd_member *member, bool is_waiting);

/* To be called when a member may have grown. May evict any member, this one too. */
void crowd_weigh(struct crowd_member *member);
