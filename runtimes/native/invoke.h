/* invoke.h: context.call, which calls another function of the namespace through the router. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Any of the text but name may be NULL. */
struct invocation {
    const char *socket, *token, *namespace;
    const char *name; /* NAME or NAME@REVISION */
    const char *content_type;
    struct slice body;

    /* Of the call that is running. */
    int64_t deadline;
    const char *depth, *traceparent, *tracestate;
};

/* All zeros is empty. */
struct invocation_result {
    int status;
    char *content_type, *error; /* the latter is Kaon-Error. Either may be NULL */
    struct buffer body;
};

/* Blocks until the deadline at most. Fails only if there is no complete reply. The caller releases
 * result either way. */
int invoke(const struct invocation *invocation, struct invocation_result *result,
           struct error *err);

/* Fails, with the status, Kaon-Error and body in its message, for a status from 400. */
int invocation_result_check(const struct invocation_result *result, struct error *err);

void invocation_result_release(struct invocation_result *result);
