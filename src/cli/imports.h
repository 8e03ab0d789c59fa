/* imports.h: other platforms' objects on a server, for the command lines that speak of them. */
#pragma once

#include "cli/session.h"

/* --runtime-for, --kafka-brokers and --nats-servers. */
extern const struct flag import_flags[];

/* Every stored object that an import made, in any namespace, as an array that the caller owns. */
int imports_fetch(struct session *session, json_t **ret, struct error *err);

/* Which foreign objects, in the session's namespace. A NULL name stands for all of the kind. */
struct foreign_reference {
    const char *platform; /* "fission" */
    const char *kind;     /* "HTTPTrigger" */
    const char *name;
};

/* An array of {original, natives}, by name: what import_original gives, and an array of the stored
 * objects that were made of it. The caller owns *ret. */
int imports_list(struct session *session, struct foreign_reference reference, json_t **ret,
                 struct error *err);

/* One such entry. -ENOENT, saying so, if there is none. */
int imports_get(struct session *session, struct foreign_reference reference, json_t **ret,
                struct error *err);

/* Deletes all that was made of one. -ENOENT likewise. */
int imports_delete(struct session *session, struct foreign_reference reference, struct error *err);
