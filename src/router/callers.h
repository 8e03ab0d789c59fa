/* callers.h: who may call on --invoke. A router follows the digests of users' tokens, so it asks
 * nobody, and goes on while the controller is away. */
#pragma once

#include "router/call.h"

/* False once it has answered 401 or 403. namespace is the one that the request's path names. */
bool callers_admit(const struct router *router, struct http_request *request,
                   struct slice namespace);
