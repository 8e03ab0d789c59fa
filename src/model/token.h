/* token.h: a token that is kept in a file. */
#pragma once

#include "base/error.h"

/* The file's first line, however it was saved, which the caller frees. -EINVAL if it is too short
 * to be safe. Blocks. */
int token_read(const char *path, char **ret, struct error *err);
