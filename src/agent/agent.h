/* agent.h: the first process of a sandbox. It starts the runtime, lets it load code only under a
 * valid signature, passes on its logs, and forks, freezes and ends its instances. In a
 * build's sandbox it runs one command instead.
 *
 * It holds no credential, and what it says after a load is not trusted: it lives with user code. */
#pragma once

#include "agent/command.h"

struct agent_setup {
    int control;        /* packets to and from the executor */
    int log;            /* a pipe to the executor */
    int listener;       /* for the runtime's first process; -1 in a build */
    int private_folder; /* holds secrets and configs */
    const json_t *keys; /* whose signatures are good */
    bool is_for_pool;   /* so there is time to spare before its order comes */
    bool is_for_build;
    struct command_places places;
    const json_t *command, *env; /* of the runtime */
};

/* Returns once the runtime has ended or the control socket has closed, with every process ended.
 * Fails only if the runtime cannot be started. The caller then exits. */
int agent_run(const struct agent_setup *setup, struct error *err);

/* Sets the signals and limits that the agent needs, and that its runtime inherits. */
void agent_prepare_process(void);

/* Tells the executor at the other end of control why the sandbox is of no use. */
void agent_report_failure(int control, const char *reason);
