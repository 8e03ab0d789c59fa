/* outbox.h: writes to the built-in queue, in order and many to a request. */
#pragma once

#include "client/client.h"

struct outbox;

/* status is the item's own, as in HTTP. */
typedef void outbox_done_fn(int status, const char *detail, void *arg);

struct outbox *outbox_new(struct client *client);

/* Takes the reference to an item of POST /v1/queue. It is sent until the server answers, so it may
 * be applied twice. Calls done once, never before returning. The caller bounds how many wait. */
void outbox_send(struct outbox *outbox, json_t *document, outbox_done_fn *done, void *arg);

bool outbox_is_empty(const struct outbox *outbox);
