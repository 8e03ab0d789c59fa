/* filter.h: the system calls that a sandbox may make.
 *
 * Installing a long filter is slow, and inheriting one is free. So the launcher installs the list
 * of all that is allowed, which includes the few calls that build a sandbox, and each sandbox adds
 * a short filter that takes those away again. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Sets no_new_privs and installs the long filter. Puts the short one, compiled, in seal. */
int filter_install(struct buffer *seal, struct error *err);

int filter_seal(const struct buffer *seal, struct error *err);
