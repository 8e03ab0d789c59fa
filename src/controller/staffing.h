/* staffing.h: tells the supervisor which trigger controllers should be running.
 *
 * They are the type of each trigger, the carrier of its mailboxes, and "queue" while the built-in
 * queue has async calls. */
#pragma once

#include "controller/state.h"

/* Once it is no longer busy, the queue's controller stays a few minutes for the next call. */
void staffing_set_queue_busy(struct controller *controller, bool busy);
