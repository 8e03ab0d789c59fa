/* mailbox.h: takes this controller's events from the built-in queue, and settles them there. */
#pragma once

#include "triggers/delivery/lane.h"

/* Opens the stream, and opens it again whenever it breaks. */
struct mailbox *mailbox_start(struct hub *hub);

/* Recalls the parcels that it has given to a binding's lanes. */
void mailbox_recall(const struct binding *binding);

/* Has the server send again whatever is unsettled. */
void mailbox_restart(struct mailbox *mailbox);
