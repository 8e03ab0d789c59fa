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

/* That entry, which the caller frees. */
char *command_find_entry(const char *const *stems);
extern const char *const command_usual_stems[];

/* Takes the reference to words, a JSON array. */
struct command command_of_words(const char *name, json_t *words);

/* Whether path is relative, and leads to a regular file. */
bool command_is_file(const char *path);

/* What to add to a message about that status from waitpid. Mostly nothing. */
const char *command_hint_at_memory(int status);

/* Where this program is. The caller frees it. */
char *command_runtime_folder(void);

/* For a list with colons, such as PATH. */
void command_append_to_variable(const char *name, const char *item);

/* Gives programs the variables that describe the function, and `kaon-call` on their PATH. */
void command_set_variables(const json_t *load);

/* The paths in folder, which is "" or ends in "/": a sorted JSON array without hidden files. */
json_t *command_list_files(const char *folder);

/* Such a list for a message, cut short if it is long. The caller frees it. */
char *command_describe_files(const json_t *files);
