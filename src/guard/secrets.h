/* secrets.h: which values of a Secret are shared secrets for signing. */
#pragma once

#include "base/slice.h"

/* "secret", or while one replaces another, also such as "secret.old". No other value may sign,
 * since it may be easy to guess. */
static inline bool is_shared_secret(const char *key)
{
    return strcmp(key, "secret") == 0 || slice_starts_with(slice_of(key), SLICE("secret."));
}
