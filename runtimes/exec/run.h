/* run.h: one run of the program, whose output becomes the reply. */
#pragma once

#include "native/command.h"
#include "native/reply.h"

struct run_spec {
    const struct command *command;
    char *const *env;
    int input;
    const char *request_id;
};

/* Blocks until the program has ended, along with whatever it started, and ends the reply. Returns
 * whether the connection can carry another call. */
bool run_program(const struct run_spec *spec, struct reply *reply);
