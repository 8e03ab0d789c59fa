/* routes_pass.h: lets a function reach its namespace's routes on the socket for context.call.
 *
 * A pass is "TOKEN[ PREFIX]". It comes in a request's own header, or is shown once for a whole
 * connection, so that a runtime can hand that to HTTP clients which know nothing of it. */
#pragma once

#include "http/server.h"

#define ROUTES_PASS_HEADER "kaon-routes"

/* If the request is the one that shows a pass for its connection, answers it and returns true. */
bool routes_pass_accept(struct http_request *request);

/* The connection's or the request's; data is NULL if there is none. It is not yet verified. */
struct slice routes_pass_of(const struct http_request *request);
