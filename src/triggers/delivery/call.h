/* call.h: calls a function through a router, over connections that are kept, and judges the reply.
 */
#pragma once

#include <uv.h>

#include "model/event.h"

struct dialer;

enum call_verdict {
    CALL_SUCCEEDED,
    CALL_FAILED,
    CALL_TURNED_AWAY, /* the function never saw it: its queue is full, or no router or instance */
    CALL_NOT_FOUND,   /* likewise, because there is no such function or revision */
    CALL_IN_DOUBT,    /* the router went away with the call in its hands */
};

/* Valid during the callback. */
struct call_result {
    enum call_verdict verdict;
    int status;            /* 0 without a reply */
    struct event response; /* its headers and body, if it failed or they were asked for */
    bool truncated;
    char request_id[40];
    struct error error; /* for people, unless it succeeded */
};

struct call_request {
    struct slice head; /* the request line and headers, but for the host, token and framing */
    struct slice body;
    size_t keep; /* how much of a successful reply's body is wanted */
};

enum { CALL_KEPT_OF_A_FAILURE = 1 << 20 };

/* address is as net_connect takes it. Borrows both strings. */
struct dialer *dialer_new(uv_loop_t *loop, const char *address, const char *token);

/* Copies request. Calls done exactly once, never before returning. */
void call_start(struct dialer *dialer, const struct call_request *request,
                void (*done)(const struct call_result *result, void *arg), void *arg);
