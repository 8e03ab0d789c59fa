/* outcomes.h: keeps with each Revision what became of it, since a Function's status tells only of
 * its latest. */
#pragma once

#include "controller/edit.h"

/* For a plan that gives the edit's Function a new status, before it saves that. reported is the
 * revision that the executor says its conditions are about, or 0. */
int outcomes_record(struct edit *edit, const json_t *function, int64_t reported);
