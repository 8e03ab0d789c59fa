/* api.h: finds a request's endpoint, and checks its token, path and parameters on the way. */
#pragma once

#include "http/server.h"

/* The on_request of the API's servers; arg is the controller. */
void api_handle(struct http_request *request, void *arg);
