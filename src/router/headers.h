/* headers.h: which headers cross the router, in each direction, and which it adds. */
#pragma once

#include "http/head.h"
#include "router/sender.h"

/* How a request came to be a call. The slices need last only until the head is written. */
struct origin {
    bool authenticated;
    bool cloud_events;    /* the caller may set the event's attributes */
    bool structured;      /* and does so in the body */
    struct slice path;    /* as the function is to see it; empty for "/" */
    struct slice trigger; /* these two may be empty */
    struct slice params;
    const struct route *route; /* NULL unless one matched */
    const char *outline;       /* of a route that has variables, or NULL */
    bool stripped;             /* path is not all of the request's */
    bool has_lag;              /* a trigger has sent Kaon-Lag: */
    int64_t lag;
    const struct proxies *proxies; /* those that may name another sender, or NULL */

    /* From a route's guards. Otherwise all zeros. */
    struct slice identity;    /* header lines that say who has called */
    const char *spent_header; /* held a password, and is not for the function; or NULL */
    struct buffer *body;      /* if set, all of it has come, and the call takes it */
    int64_t max_body;
    bool has_cors; /* the route's CORS headers take the place of the function's */

    /* For context.call, which counts as authenticated. Otherwise all zeros. */
    struct slice caller;
    int64_t depth;    /* 1 for a call from a function that no function called */
    int64_t deadline; /* the caller's, in milliseconds since 1970; 0 if it has none */
};

/* The name of the route's trigger, or of the one that the caller delivers for. May be empty. */
struct slice headers_trigger(const struct http_request *request, const struct origin *origin);

/* Appends the request line and headers for an instance, but for the deadline and the framing. */
void headers_for_instance(struct buffer *out, const struct http_request *request,
                          const struct origin *origin);

/* Turns the body of a structured CloudEvent into its data, and appends its attributes to head.
 * -EINVAL if it is malformed. */
int headers_from_envelope(struct buffer *head, struct buffer *body, struct error *err);

/* Adds to a response that has been begun those of an instance's headers that a caller may see. */
void headers_for_caller(struct http_request *request, const struct http_head *reply, bool has_cors);
