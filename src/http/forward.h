/* forward.h: passes a request on to another role, and its response back. Loop thread only. */
#pragma once

#include "base/list.h"
#include "http/server.h"

struct http_forward_options {
    const char *address;
    const char *peer;   /* for errors: "the router" */
    const char *target; /* another path and query; NULL keeps the request's */
    const char *token;  /* replaces the request's authorization; NULL keeps it */
    int64_t timeout_ms; /* of silence from the peer */

    const char *mark;       /* the name of a header to add, or NULL */
    const char *mark_value; /* NULL for "1" */
    const struct slice
        *body;          /* if set, all there is to send; it must last as long as the request */
    struct list *group; /* for a stream: see http_forward_cut. A half-close ends it too */
    bool wraps;         /* the response is as http_response_wrap makes it */

    /* How long to keep trying while the peer is away. The rest matter only with this. */
    int64_t patience_ms;
    /* If set, lends the address for each attempt. -EAGAIN has it asked again in a moment. */
    int (*locate)(bool is_retry, const char **ret, struct error *err, void *arg);
    void *arg;
    int refusal;        /* a status by which the peer says that it did nothing; or 0 */
    bool is_repeatable; /* even if the peer may have acted on it */
};

/* Takes over as the request's handler, streaming both ways with back-pressure, a WebSocket too.
 * Answers 503 if the peer is away and 504 if it is silent. Call it from on_request, unless there is
 * a body in options. Copies options. */
void http_forward(struct http_request *request, const struct http_forward_options *options);

/* Aborts the group's responses that have begun, but for those from address, which may be NULL. */
void http_forward_cut(struct list *group, const char *address);
