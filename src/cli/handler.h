/* handler.h: finds a handler of the form FILE.FUNCTION among a function's files. */
#pragma once

#include "cli/code.h"

/* Whether the runtime's handlers have that form. Any other runtime finds the entry by itself. */
bool handler_is_needed(const json_t *runtime);

/* What stands before the last dot: a handler's file, or a file's name less its extension. */
struct slice handler_stem(const char *text);

/* The runtime has the last word, so this allows every way in which one might read the name. */
bool handler_has_file(const struct code *code, const json_t *runtime, const char *handler);

/* The handler that the files name, or that is usual for the runtime, or that of a lone file. NULL
 * if there is none. The caller frees it. */
char *handler_find(const struct code *code, const json_t *runtime);

/* For where that gives none: that of the only file in the runtime's language, or else the usual one
 * all the same. A runtime knows more places to look, and lists the files if it finds nothing. */
char *handler_guess(const struct code *code, const json_t *runtime);

/* Whether a build may yet make files that the source does not have. */
bool handler_may_be_built(const struct code *code, const json_t *runtime);
