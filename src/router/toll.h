/* toll.h: whose account a request goes on under its route's rate limit.
 *
 * Where the account depends on who is calling, a request is counted after it has been
 * authenticated. One that fails goes on its address's, so that guessing is limited too, and
 * strangers cannot spend what belongs to the route's users.
 *
 * Each does nothing for a route without a limit. False means that the request has been answered. */
#pragma once

#include "router/guard.h"

bool toll_on_arrival(struct guard *guard, struct http_request *request, struct slice address);

/* For a request that has waited: guesses that arrived together may have failed meanwhile. */
bool toll_on_attempt(struct guard *guard, struct http_request *request, struct slice address);

/* user is NULL if the caller has no name. */
bool toll_on_admission(struct guard *guard, struct http_request *request, struct slice address,
                       const char *user);

void toll_on_failure(struct guard *guard, struct slice address);
