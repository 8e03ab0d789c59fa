/* departure.h: how a controller in a cluster ends without failing a request.
 *
 * It serves as before while its Service stops sending it clients. Then it stops listening, ends
 * what would go on for ever, hands over the lead, and finishes the rest. */
#pragma once

#include "controller/state.h"

/* From now on SIGTERM starts that. */
struct departure *departure_new(struct controller *controller, struct http_server *server);

/* Another controller has taken over: goes at once, and exits with a failure. Safe in any
 * callback. */
void departure_hasten(struct controller *controller);
