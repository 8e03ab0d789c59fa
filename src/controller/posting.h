/* posting.h: an event that is being sent, and the write that stores it.
 *
 * The write's memo is {id, result?}, as the sender is to be told. */
#pragma once

#include "controller/order.h"
#include "model/event.h"

struct posting {
    const char *namespace;
    struct event event;
    struct slice idempotency_key; /* or empty */
    int64_t delay_ms;

    bool is_sequel; /* for a topic; as in struct queue_write */

    /* For a trigger. */
    bool is_handed_over; /* by a broker, which cannot be told that it is too large */
    bool has_position, forbids_overlap;
    int64_t position;
    const char *marks[QUEUE_WRITE_MARKS];
};

/* Each adds one write to the order, or fails and adds none. They give the event an id and the
 * attributes that it lacks. */
int posting_to_topic(struct posting *posting, const char *topic, struct order *order,
                     struct error *err);
int posting_to_trigger(struct posting *posting, const char *name, struct order *order,
                       struct error *err);
int posting_to_function(struct posting *posting, const char *target, struct order *order,
                        struct error *err);

/* The id of the result in an async call's memo. */
struct slice posting_result_in(struct slice memo);

/* Fills in a write's event and label. */
void posting_pack(struct event *event, struct order *order, struct queue_write *write);

void posting_release(struct posting *posting);
#define AUTO_POSTING CLEANUP(posting_release)
