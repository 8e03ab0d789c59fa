/* staffing.h: tells the supervisor which trigger controllers should be running.
 *
 * They are the type of each trigger, the carrier of its mailboxes, and "queue" while the built-in
 * queue has async calls. supervisor/crew.h is the other side. */
#pragma once

#include "controller/state.h"

/* Says nothing until the first review, so that a restart of ours stops no controller. */
struct staffing *staffing_new(struct controller *controller);

/* The store has changed. */
void staffing_review(struct staffing *staffing);

/* Once it is no longer busy, the queue's controller stays a few minutes for the next call. */
void staffing_set_queue_busy(struct controller *controller, bool busy);
