/* toolbox.h: finds a build's programs in the image that it runs in. Blocks. */
#pragma once

#include "base/json.h"

/* setup has `tools`, an array of entries of a Runtime's build.tools, and perhaps `interpreter`,
 * which is like one of them. Links each from folder. *ret_interpreter is its real path, which the
 * caller frees, or NULL. */
int toolbox_fill(const json_t *setup, const char *folder, char **ret_interpreter,
                 struct error *err);
