/* status.h: sums up a binding's lanes and inlets in its trigger's status. */
#pragma once

#include "triggers/delivery/state.h"

/* Borrows binding. */
struct status *status_new(const struct binding *binding);

/* Whether every source that it is to have is connected. */
bool status_is_connected(const struct status *status);

/* The rest accept NULL. */

/* Something has changed that can wait, such as lag; or something that a user may be waiting for. */
void status_touch(struct status *status);
void status_refresh(struct status *status);

/* Sets lastError. function may be NULL. */
void status_complain(struct status *status, const char *function, const char *message);

void status_free(struct status *status);
