/* course.h: the steps by which a server starts, moves its roles to a new release, and stops. */
#pragma once

#include "supervisor/state.h"

/* Leaves any other phase where it is. */
void course_begin(struct supervisor *supervisor, enum supervisor_phase phase);

/* Takes whatever steps have become possible. */
void course_advance(struct supervisor *supervisor);

/* Begins to stop, with this result. If it is stopping already, it waits for calls no longer. */
void course_stop(struct supervisor *supervisor, int result);

/* For supervisor->deadline. */
void course_on_deadline(void *arg);
