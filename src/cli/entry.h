/* entry.h: tells from a function's files which runtime runs it, and where it starts. */
#pragma once

#include "cli/code.h"

/* The Runtimes that functions of a namespace can use, as an object by name. The caller owns it. */
int runtimes_fetch(struct session *session, const char *namespace, json_t **ret, struct error *err);

/* Lends the named one, or says which there are. */
int runtimes_find(const json_t *runtimes, const char *name, const json_t **ret, struct error *err);

/* Fails, saying which it has, unless the runtime has that style. NULL is the default one. */
int runtime_check_style(const json_t *runtime, const char *style, struct error *err);

/* Each part may be NULL, for "whatever fits". */
struct entry_wish {
    const char *runtime, *handler;
};

struct entry {
    const json_t *runtime; /* borrowed */
    char *handler;         /* owned; NULL if the runtime has no use for one */
};

/* -ENOENT, listing the files, if none of them fits the wish. */
int entry_find(const struct code *code, const json_t *runtimes, struct entry_wish wish,
               struct entry *ret, struct error *err);
