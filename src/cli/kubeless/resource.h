/* resource.h: the verbs that Kubeless's kinds share. Each takes the object's name as its first
 * word.
 *
 * They make or change a Kubeless object, and send it the way that a manifest goes. */
#pragma once

#include "cli/foreign/server.h"
#include "cli/imports.h"
#include "cli/output.h"
#include "cli/table.h"

/* A Kubeless object, as a command makes or changes it. */
struct edition {
    struct session *session; /* NULL when it is only to be printed */
    const struct arguments *arguments;
    json_t *object;
    const json_t *native; /* what was made of it before; NULL if it is new */
    json_t *companions;   /* an array of objects to apply with it */
};

struct resource {
    const char *kind;  /* "HTTPTrigger" */
    const char *title; /* "HTTP trigger" */

    /* Puts what the flags say into the object. */
    int (*edit)(struct edition *edition, struct error *err);

    /* Those of a list, ending with NULL. add_cells fills a row after its name and namespace. */
    const char *const *headings;
    void (*add_cells)(struct table *table, const json_t *object, const json_t *native);
    const char *listed_with; /* if set, a field without which an object is not listed */
};

extern const struct foreign_flag resource_write_flags[], resource_read_flags[];

/* One with no spec, and the label that the command line gives to all. The caller owns it. */
json_t *resource_new_object(const char *kind, const char *name);

/* Lends the first native object of an entry that imports_get gave. */
const json_t *resource_native(const json_t *entry);

/* Sets the field of the object to the flag's value, if that is given and not empty. */
void edition_take(struct edition *edition, const char *flag, const char *field);

/* The same, but a new object needs the flag. */
int edition_require(struct edition *edition, const char *flag, const char *field,
                    struct error *err);

/* Each is the run_on of a verb, whose noun has a struct resource for its subject. */
int resource_create(const void *subject, const struct arguments *arguments, struct error *err);
int resource_update(const void *subject, const struct arguments *arguments, struct error *err);
int resource_delete(const void *subject, const struct arguments *arguments, struct error *err);

/* Lists those that its words name, or else all. */
extern const struct foreign_command resource_list_verb;

/* Reads --out. */
int resource_format(const struct arguments *arguments, enum format *ret, struct error *err);
