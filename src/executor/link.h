/* link.h: the executor's end of each router's link. See docs/router-link.md. */
#pragma once

#include "executor/state.h"
#include "http/server.h"

/* Starts the wait for the routers to say which slots they hold, if there can be any. */
void link_await_routers(struct executor *executor);

/* Handles GET /v1/link. */
void link_accept(struct executor *executor, struct http_request *request);

/* Sends what has been queued for the routers. */
void link_flush(struct executor *executor);
