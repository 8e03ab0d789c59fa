/* interpreter.h: finds the real program behind a name such as python3. */
#pragma once

#include "base/error.h"

/* command is the name, then the arguments, if any, that make it print its own path. They are used
 * when PATH leads to a version manager's shim, which is slow and needs the user's home folder.
 * Blocks. The caller frees *ret. */
int interpreter_locate(char *const *command, char **ret, struct error *err);
