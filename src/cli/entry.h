/* entry.h: tells from a function's files which runtime runs it, and where it starts. */
#pragma once

#include "cli/code.h"

/* Each part may be NULL, for "whatever fits". */
struct entry_wish {
    const char *runtime, *handler;
    bool runtime_is_old, handler_is_old; /* it is no more than what the function had before */
};

struct entry {
    const json_t *runtime; /* borrowed */
    char *handler;         /* owned; NULL if the runtime is to find the entry by itself */
};

/* -ENOENT, listing the files, if none of them fits the wish. */
int entry_find(const struct code *code, const json_t *runtimes, struct entry_wish wish,
               struct entry *ret, struct error *err);
