/* templates.h: which template gives a workload's next instance, where each has room for only so
 * many. Those that have room for any number are none of its business. */
#pragma once

#include "executor/state.h"

/* Whether it can give an instance, now or once it has loaded. */
bool templates_has_room(const struct cell *cell);
bool templates_is_full(const struct cell *cell);

/* How many instances all of them can still give. */
int64_t templates_room(const struct workload *workload);

/* Unless the standby can give an instance now, puts the best of the others in its place: the oldest
 * that has loaded, so that containers fill one by one. A full standby stays if there is no other,
 * to be the one that is kept when the calls end. */
void templates_choose_standby(struct workload *workload);
