/* forward.h: passes a request on to another role, and its response back. Loop thread only. */
#pragma once

#include "http/server.h"

struct http_forward_options {
    const char *address;
    const char *peer;   /* for errors: "the router" */
    const char *target; /* another path and query; NULL keeps the request's */
    const char *token;  /* replaces the request's authorization; NULL keeps it */
    int64_t timeout_ms; /* of silence from the peer */
};

/* Takes over as the request's handler, streaming both ways with back-pressure. Answers 503 if the
 * peer is away and 504 if it is silent. Call it from on_request. Copies options. */
void http_forward(struct http_request *request, const struct http_forward_options *options);
