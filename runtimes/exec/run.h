/* run.h: one run of the program, whose output becomes the reply. */
#pragma once

#include "native/command.h"
#include "native/reply.h"

struct run_spec {
    const struct command *command;
    char *const *env;
    int input;
    const char *request_id;
    /* It has no descriptor 3, so its exit alone decides the status, and the reply waits for it. */
    bool is_bare;
    const char *(*recognize)(struct slice output); /* gives a content type or NULL; may be NULL */
};

/* Blocks until the program has ended, along with whatever it started, and ends the reply. Returns
 * whether the connection can carry another call. */
bool run_program(const struct run_spec *spec, struct reply *reply);
