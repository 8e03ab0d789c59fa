/* access_log.h: a line in the process's log for each request. docs/logging.md lists the fields. */
#pragma once

#include "http/server.h"

/* For a server's on_summary. listener says where the request came in, and client from whom. Every
 * remark becomes a field. */
void http_log_access(const struct http_request *request, const struct http_summary *summary,
                     const char *listener, struct slice client);
