/* program.h: the function's server, a child of ours. Main thread only, but for program_has_ended.
 */
#pragma once

#include <sys/types.h>

#include "native/command.h"

struct program {
    const struct command *command;
    pid_t pid;
    int pidfd;
    int errors; /* its stderr, which we pass on to the log; -1 once that has closed */
    struct buffer last_errors;
};

/* Gives it listener as descriptor 3, by LISTEN_FDS. One that is on trial gets a process group of
 * its own, for program_stop; otherwise it shares ours, and so our fate. May fail the load. */
struct program program_start(const struct command *command, int listener, bool is_on_trial);

/* Passes on its errors for a while: up to timeout_ms, or without limit for -1. False once it has
 * ended. Exits if the agent has gone. */
bool program_attend(struct program *program, int timeout_ms);

/* Waits up to timeout_ms for that. */
bool program_has_ended(const struct program *program, int timeout_ms);

/* For one that has ended: its status, as from waitpid. */
int program_reap(struct program *program);

/* Kills one that is on trial, and all that it started. */
void program_stop(struct program *program);
