/* errand.h: makes an outcome safe, and only then settles its events.
 *
 * An errand is tried until it works or its parcels are recalled, and never repeats the call. Each
 * function here takes the parcels out of the list that they are in. */
#pragma once

#include "triggers/delivery/lane.h"

/* There is nothing to keep, but for the outcome of an async call; otherwise that is NULL. */
void errand_settle(struct list *parcels, json_t *outcome);

/* Publishes reply, whose contents it takes. If the topic will never have it, the events become dead
 * letters. */
void errand_reply(struct list *parcels, struct event *reply, json_t *outcome);

/* Makes a dead letter: on the trigger's topic for them if that takes it, else in the server. */
void errand_bury(struct parcel *parcel, json_t *outcome);

/* Moves the event to the trigger's mailboxes. */
void errand_hand_over(struct parcel *parcel);
