/* diagnosis.h: from what the server holds to what is wrong, in plain words. Talks to nobody. */
#pragma once

#include "cli/dead_letters.h"

/* One namespace as it stands. Each part is an object by name, unless it says otherwise. */
struct situation {
    json_t *functions, *secrets, *configs, *runtimes;
    json_t *triggers; /* an array */
    json_t *callers;  /* by function, an array of the triggers that call it */
    json_t *node;     /* the executor's report, or NULL if it gave none */

    const json_t *server; /* what it says of itself */
    bool in_cluster;      /* the rest is only for a cluster */
    bool has_outage;      /* of the store or the queue */
    json_t *types;        /* of triggers */
    json_t *members;      /* an array of the roles that run, or NULL if that is not known */
};

/* Each appends a sentence to problems. cause is why the part gave no answer. */
void diagnose_store(const char *cause, json_t *problems);
void diagnose_queue(const char *cause, json_t *problems);
void diagnose_silent_executor(const struct situation *situation, const char *cause,
                              json_t *problems);

/* Appends a sentence to problems for each thing that keeps the function from working. activity is
 * the executor's report on it, or NULL. */
void diagnose_function(const struct situation *situation, const json_t *function,
                       const json_t *activity, json_t *problems);

/* The same for a trigger. function, unless it is NULL, is the only one of interest. */
void diagnose_trigger(const struct situation *situation, const json_t *trigger,
                      const char *function, json_t *problems);

/* The same for count dead letters, as dead_letters_count gives it for filter. */
void diagnose_dead_letters(const char *namespace, int64_t count, struct dead_letter_filter filter,
                           json_t *problems);

/* What the node says of a function; NULL if there is nothing to say. */
const json_t *situation_load(const struct situation *situation, const json_t *function);

/* revision is the function's latest, or NULL. */
void diagnose_build(const json_t *function, const json_t *revision, json_t *problems);
