/* relief.h: how a controller on one machine makes way for the next without failing a request.
 *
 * The store and the queue have one writer, which holds a lock. A controller that is relieved stops
 * accepting, ends what would go on for ever, finishes its writes and gives up the lock. Meanwhile
 * new connections wait in the supervisor's sockets. It stays for the calls and transfers that it is
 * passing along, and passes any further request on a kept connection to its successor.
 *
 * On SIGTERM it goes the same way, with nobody to pass requests to. */
#pragma once

#include "controller/call.h"

/* Blocks until a predecessor has let go. Comes before anything is opened. */
int relief_take_lock(int *ret_lock, struct error *err);

/* Takes lock, and borrows the two servers. From now on either signal starts the above. */
void relief_prepare(struct controller *controller, int lock, struct http_server *api,
                    struct http_server *local_api);

/* If the controller has been relieved, takes over the request and returns true. body is what has
 * been collected; with NULL, call it from on_request. */
bool relief_divert(struct controller *controller, struct http_request *request,
                   const struct slice *body);
