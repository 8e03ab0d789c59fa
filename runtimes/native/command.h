/* command.h: turns a function's handler into the command to run, for `exec` and `server`. */
#pragma once

#include "base/json.h"

struct command {
    const char *name; /* for messages */
    char **argv;      /* argv[0] is a path */
};

/* The handler is a file in the working folder, or a command line. If it is empty the entry is the
 * only program there, or else the first that is named like one of stems, which ends with NULL.
 * Fails the load if there is nothing to run. The result lasts as long as the process. */
struct command command_for(const char *handler, const char *const *stems);

/* Gives programs the variables that describe the function, and `kaon-call` on their PATH. */
void command_set_variables(const json_t *load);

/* The paths in folder, which is "" or ends in "/": a sorted JSON array without hidden files. */
json_t *command_list_files(const char *folder);

/* Such a list for a message, cut short if it is long. The caller frees it. */
char *command_describe_files(const json_t *files);
