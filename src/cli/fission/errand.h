/* errand.h: one command at work, with the place where its objects are: a server, or else, with
 * --spec or --dry, a folder of specs. */
#pragma once

#include "cli/foreign/command.h"
#include "cli/imports.h"

#define FISSION_API_VERSION "fission.io/v1"

struct errand {
    const struct arguments *arguments;
    struct session *session; /* NULL for a folder */
    json_t *specs;           /* an array of what that folder holds */
    const char *namespace;   /* NULL if specs are to name none */
    json_t *objects;         /* an array of what is to be written */
    json_t *receipts;        /* an array of the lines to print once a server has them */
};

/* The caller closes errand, which starts as all zeros, even after a failure. */
int errand_open(const struct arguments *arguments, struct errand *errand, struct error *err);
void errand_close(struct errand *errand);
#define AUTO_ERRAND CLEANUP(errand_close)

/* A Fission object with an empty spec, which the caller owns. */
json_t *errand_new_object(const struct errand *errand, const char *kind, const char *name);

/* {name, namespace}, which the caller owns. */
json_t *errand_refer(const struct errand *errand, const char *name);

/* The Fission object, which the caller owns. -ENOENT, saying so, if there is none. */
int errand_find(struct errand *errand, const char *kind, const char *name, json_t **ret,
                struct error *err);

/* As imports_list gives them, those of a kind whose field has that value. NULL stands for any. */
int errand_select(struct errand *errand, const char *kind, const char *field, const char *value,
                  json_t **ret, struct error *err);

/* Adds object to what is to be written. receipt may be NULL. */
void errand_add(struct errand *errand, json_t *object, const char *receipt);

/* Sends it all to the server, appends it to the named file among the specs, or prints it. */
int errand_write(struct errand *errand, const char *file, struct error *err);

/* What apply_given should see of the arguments: not --namespace, which is only a default here. The
 * caller releases the result. */
struct arguments errand_import_arguments(const struct errand *errand);

static inline struct foreign_reference fission_reference(const char *kind, const char *name)
{
    return (struct foreign_reference){"fission", kind, name};
}

static inline const char *object_name(const json_t *object)
{
    return json_text_at(object, "metadata.name", json_text_at(object, "name", ""));
}

/* Lends the native object of that kind in an entry of imports_list; NULL if it has none. */
const json_t *entry_native(const json_t *entry, enum kind_id kind);

/* A name for what the user has given none: stem, which may be NULL, and random digits. The caller
 * frees it. */
char *errand_invent_name(const char *stem);
