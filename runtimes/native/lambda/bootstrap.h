/* bootstrap.h: one copy of the function's program, with the API that it polls. As on Lambda, one
 * that has ended is started again for the next invocation. One thread at a time; all of it blocks,
 * and passes on the program's output meanwhile. */
#pragma once

#include <sys/types.h>

#include "native/command.h"
#include "native/lambda/api.h"

struct bootstrap {
    const struct command *command;
    struct bootstrap *next_spare; /* its owner's */
    struct buffer last_errors;    /* what it has lately said, which may explain a failure */

    pid_t pid; /* 0 while it is not running */
    int pidfd;
    int ending;          /* of its last run, as from waitpid */
    int outputs[2];      /* its descriptors 1 and 2; -1 once closed */
    char request_id[33]; /* what its output is about; empty between invocations */
    struct api api;
};

/* Borrows command, and does not start it yet. It lasts as long as the process. */
struct bootstrap *bootstrap_new(const struct command *command);

/* Starts it if need be, and waits until it asks for an invocation. deadline is as clock_wall_ms, or
 * 0 where the router keeps it. */
int bootstrap_await_asking(struct bootstrap *bootstrap, int64_t deadline, struct error *err);

/* Gives an outcome that is a response or the function's error, which the caller releases. Fails if
 * the program gave neither. */
int bootstrap_invoke(struct bootstrap *bootstrap, const struct api_invocation *invocation,
                     struct api_outcome *ret, struct error *err);

/* Between invocations. */
void bootstrap_rest_until_readable(struct bootstrap *bootstrap, const struct wire *wire);
