/* interpreter.h: finds the real program behind a name such as python3. */
#pragma once

#include "base/error.h"

/* The first program of that name in folders, a list like PATH, or NULL. The caller frees it. */
char *interpreter_search(const char *name, const char *folders);

/* command is the name, then the arguments, if any, that make it print its own path or its prefix.
 * They are used when PATH leads to a version manager's shim, which is slow and needs the user's
 * home folder. package, unless it is NULL or empty, is what to install if the program is missing
 * (-ENOENT). Blocks. The caller frees *ret. */
int interpreter_locate(char *const *command, const char *package, char **ret, struct error *err);
