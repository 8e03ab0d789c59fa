/* access.h: the router's part of the access log. */
#pragma once

#include "router/call.h"

/* Gives a listener's server its on_summary, if the log is wanted. */
void access_prepare(const struct router *router, enum role_socket socket,
                    struct http_server_options *options);

/* Adds to a new call's line whom it is for. */
void access_describe(const struct call *call, const struct origin *origin);
