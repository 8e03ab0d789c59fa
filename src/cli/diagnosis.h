/* diagnosis.h: from what the server holds to what is wrong, in plain words. Talks to nobody. */
#pragma once

#include "base/json.h"

/* One namespace as it stands. Each part is an object by name, unless it says otherwise. */
struct situation {
    json_t *functions, *secrets, *configs, *runtimes;
    json_t *triggers; /* by function, an array of those that call it */
    json_t *node;     /* the executor's report, or NULL if it gave none */
};

/* Appends a sentence to problems for each thing that keeps the function from working. activity is
 * the executor's report on it, or NULL. */
void diagnose_function(const struct situation *situation, const json_t *function,
                       const json_t *activity, json_t *problems);

/* The same for each trigger that calls a function or a revision that does not exist. */
void diagnose_triggers(const struct situation *situation, const char *function, json_t *problems);

/* What the node says of a function; NULL if there is nothing to say. */
const json_t *situation_load(const struct situation *situation, const json_t *function);
