/* command.h: other platforms' command lines, as trees of tables that parsing and help read.
 *
 * Those programs are written in Go, and scripts count on how its flags are read: they may stand
 * anywhere, a switch takes "=false", letters can be bunched, and some lists split at commas. */
#pragma once

#include "base/json.h"
#include "cli/command.h"

struct foreign_flag {
    struct flag flag;    /* arguments know it by flag.name, however it was spelled */
    const char *aliases; /* other names, with spaces between them */
    bool splits;         /* "a,b" counts as giving it twice */
    const char *refusal; /* if set, why it is not supported */
};

/* A program, a noun or a verb. It has one of commands, run, run_on and refusal. */
struct foreign_command {
    const char *name;
    const char *aliases; /* with spaces between them */
    const char *summary;
    const char *operands;
    size_t least_words, most_words;

    /* Each table ends with a flag that has no name. They hold for the commands below too. */
    const struct foreign_flag *flags[6];

    const struct foreign_command *const *commands; /* ends with NULL */

    /* As in struct command. The value of a switch is "true" or "false". */
    int (*run)(const struct arguments *arguments, struct error *err);
    const char *refusal; /* why it is not supported */

    /* In place of run, for a verb that several nouns share: it is given the subject of its noun. */
    int (*run_on)(const void *subject, const struct arguments *arguments, struct error *err);
    const void *subject;
};

extern const struct foreign_command fission_program, kubeless_program;

/* NULL if no program has that name. */
const struct foreign_command *foreign_program_find(const char *name);

/* Runs what words ask of program, and reports any failure. Returns the exit status. */
int foreign_program_run(const struct foreign_command *program, const char *const *words,
                        size_t count);

/* Whether a switch was given, and not as false. */
bool arguments_switch(const struct arguments *arguments, const char *name);

/* Every value of the named flag, in order, as an array that the caller owns. */
json_t *arguments_list(const struct arguments *arguments, const char *name);

/* Lends the value of a flag that must be given, and not empty. */
int arguments_require(const struct arguments *arguments, const char *name, const char **ret,
                      struct error *err);
