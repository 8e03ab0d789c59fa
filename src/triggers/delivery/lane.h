/* lane.h: decides which of a function's events go next, and together with which.
 *
 * Parcels wait in *strands*. A strand with an order lets none go until those taken from it have
 * left the lane, however many attempts that takes. */
#pragma once

#include "triggers/delivery/parcel.h"
#include "triggers/delivery/state.h"

/* The name of the lane that hands over. No function can have it. */
#define LANE_OF_HAND_OVER "*"

/* Makes the lane if the binding has none of that name. */
struct lane *lane_get(struct binding *binding, const char *name);

/* It must have no parcel and no inlet. */
void lane_free(struct lane *lane);

/* NAME or NAME@REVISION for an event. Borrowed until the trigger changes. */
const char *lane_target(const struct lane *lane, const char *event_id);

/* Events that have yet to be settled, here or at their origin. */
int64_t lane_lag(const struct lane *lane);

/* After a no, the inlet is told when there is room again. */
bool lane_has_room(struct lane *lane, const char *order);

void lane_add(struct lane *lane, struct parcel *parcel);

/* Lets the next of its strand go. The caller then passes it to its origin. */
void lane_remove(struct parcel *parcel);

/* Removes it and gives it back. */
void lane_give_back(struct parcel *parcel);

/* Has it given back soon, or if its call is running, unless that succeeds. */
void lane_recall(struct parcel *parcel);

/* The router would not take a call, so none is tried for a while. NULL says that one got through.
 */
void lane_set_obstacle(struct lane *lane, const char *obstacle);

/* Starts whatever may start, soon. */
void lane_poke(struct lane *lane);
