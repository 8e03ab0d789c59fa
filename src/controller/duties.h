/* duties.h: what only the leading controller of a cluster does. See leader.h. */
#pragma once

#include "controller/state.h"

/* Opens the queue and the logs, and starts to count members. */
struct duties *duties_take_up(struct controller *controller);

/* Brings the built-in objects in line with this version and its settings, then announces the role
 * as ready. Does nothing if that is done or under way. */
void duties_install(struct duties *duties);

/* Call it until it returns true: the leader's requests are then over, and the queue is closed. */
bool duties_lay_down(struct duties *duties);

/* For when the lease is given up, whether or not they could be laid down. */
void duties_let_go(struct duties *duties);
