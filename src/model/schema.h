/* schema.h: what a document may hold, as tables, and the one validator that reads them.
 *
 * Values come from JSON, YAML and command lines, so the validator takes whatever can mean only one
 * thing: "5" for a number, "true" for a boolean, 5 for a string, "A,B" for a list. Null means
 * absent, and so does an empty collection. */
#pragma once

#include "base/json.h"

/* Why a document was refused. */
struct fault {
    char field[512];    /* a dotted path such as spec.secrets.0; empty for the whole document */
    struct error error; /* complete by itself: it starts with the field */
};

enum schema_type {
    SCHEMA_TEXT,
    SCHEMA_BOOLEAN,
    SCHEMA_INTEGER,
    SCHEMA_AMOUNT, /* a number, or text with a unit */
    SCHEMA_LIST,
    SCHEMA_MAP,    /* any keys */
    SCHEMA_RECORD, /* known keys */
    SCHEMA_ANY,
};

struct schema {
    const char *name; /* as a field of a record */
    enum schema_type type;
    bool required;
    bool keep_empty; /* an empty collection differs from none */

    /* The range of an integer, or of what parse makes of an amount. A max of 0 is none. */
    int64_t min, max;
    int (*parse)(const char *text, int64_t *ret, struct error *err);

    const char *const *choices; /* for text; ends with NULL */
    int (*check_text)(const char *text, struct error *err);
    int (*check_key)(const char *key, struct error *err);

    const struct schema *item;   /* of a list or a map */
    const struct schema *fields; /* of a record; ends with one that has no name */

    /* A rule over a collection whose parts have passed. It may tidy the value, and names fields
     * from there. */
    int (*check)(json_t *value, struct fault *fault);
};

/* Gives a tidy copy of value, which the caller owns, or -EINVAL. The validator itself never quotes
 * free text, so a secret is safe in a field that has no choices and no check_text. */
int schema_check(const struct schema *schema, const json_t *value, json_t **ret,
                 struct fault *fault);

/* -EINVAL unless text is one of choices, which ends with NULL. */
int schema_check_choice(const char *const *choices, const char *text, struct fault *fault);

/* Starts a fault at a field, which may be "". Returns -EINVAL. */
int fault_say(struct fault *fault, const char *field, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts a step before the fault's field, as the fault passes up. Returns -EINVAL. */
int fault_within(struct fault *fault, const char *step);
