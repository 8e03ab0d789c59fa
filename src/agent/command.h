/* command.h: starts the one command of a sandbox: a runtime, or a step of a build. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* What the sandbox gives any command. Paths are as it sees them. */
struct command_places {
    const char *interpreter; /* for {interpreter}; NULL if the runtime has none */
    const char *runtime;     /* for {runtime} */
    const char *tools;       /* a build's programs, or NULL */
    const char *tmp;
    const char *files;             /* where secrets and configs are, if not at the root */
    const json_t *image_variables; /* in a pod: those that its image sets, PATH among them */
};

struct command {
    const json_t *words;
    const char *folder;        /* for {function}, and the working folder; or NULL */
    const json_t *variables;   /* beside the usual ones, or NULL */
    const char *memory, *cpus; /* for {memory} and {cpus}; or NULL */
    const int *fds;
    size_t fd_count;
};

/* Whether the words name the function's folder, and so cannot be started before it is there. */
bool command_needs_function(const json_t *words);

/* Changes this process's working folder too. The caller reaps *ret. */
int command_start(const struct command *command, const struct command_places *places, pid_t *ret,
                  struct error *err);
