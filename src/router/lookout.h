/* lookout.h: where the leading executor of a cluster is, by its lease. */
#pragma once

#include "client/client.h"

struct lookout;

/* on_successor is called when the lease has a new holder, the first too. Borrows client. */
struct lookout *lookout_start(struct client *client, void (*on_successor)(void *arg), void *arg);

/* The last that is known, which still serves while the API is away. NULL at first. */
const char *lookout_address(const struct lookout *lookout);

/* That address does not answer: asks again soon. */
void lookout_hurry(struct lookout *lookout);
