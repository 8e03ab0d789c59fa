/* parcel.h: an event in this controller's care, and how its origin is told what became of it. */
#pragma once

#include "base/list.h"
#include "triggers/delivery/source.h"

struct parcel;

/* A broker or the built-in queue. */
struct origin {
    /* At-most-once's step before the call. Answers with job_claimed, never before returning. */
    void (*claim)(struct parcel *parcel);
    /* Each of these takes a parcel that has left its lane. outcome is borrowed, and may be NULL. */
    void (*settle)(struct parcel *parcel, json_t *outcome);
    void (*give_back)(struct parcel *parcel);
    /* Settles it and keeps it as a dead letter, in one step. NULL if the origin cannot. */
    void (*bury)(struct parcel *parcel, json_t *outcome);
};

struct parcel {
    struct message message;
    const struct origin *origin;
    void *owner;               /* the origin's */
    struct list_node of_owner; /* likewise */

    struct lane *lane; /* NULL once it has left */
    struct strand *strand;
    struct list_node place; /* in its strand, job or errand */
    struct job *job;        /* while it is being claimed */
    size_t size;
    int64_t arrived_at;

    bool taken;    /* from its strand */
    bool claimed;  /* the origin will never hand it out again */
    bool recalled; /* it is to be given back rather than wait for anything */
};

#define PARCEL_OF(member) CONTAINER_OF(member, struct parcel, message)
#define FOR_EACH_PARCEL(parcel, list) LIST_FOR_EACH(parcel, list, struct parcel, place)
#define FIRST_PARCEL(list) LIST_FIRST(list, struct parcel, place)

/* Also takes it out of its owner's list. */
void parcel_free(struct parcel *parcel);
