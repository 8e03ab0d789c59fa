/* offers.h: what may stand where the cursor is. */
#pragma once

#include "cli/session.h"

enum paths { PATHS_NONE, PATHS_FOLDERS, PATHS_ALL };

struct offers {
    const struct command *command;     /* NULL until one has been named */
    const struct arguments *arguments; /* those before the cursor */
    struct slice lead;                 /* begins the word, and each offer: "--runtime=" */
    const char *typed;                 /* the rest of the word */

    json_t *words;    /* an object: each has its description, which may be empty */
    enum paths paths; /* what the shell should add by itself */

    struct session *session; /* opened when first needed */
};

/* Passes over a word that does not begin with what was typed, or that a shell would not take as
 * it is. description may be NULL. */
void offer_word(struct offers *offers, struct slice word, const char *description);

/* The first words of commands if group is NULL, and else the second words of that group. */
void offer_commands(struct offers *offers, const char *group);

/* Goes by how help writes the value: "[FUNCTION|TRIGGER]", "json|yaml", "FILE". */
void offer_values(struct offers *offers, struct slice placeholder);
