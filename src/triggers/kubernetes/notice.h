/* notice.h: the event that tells a function of one change. Pure. */
#pragma once

#include "kube/tracker.h"
#include "model/event.h"

/* As the config's `events` has it: "added". */
const char *notice_change_name(enum tracker_change change);

/* Fills an empty event. Its id is the same whenever that change is announced, and its key is the
 * object's, so that one object's changes are delivered in order. */
void notice_make(enum tracker_change change, const json_t *object, struct event *ret);
