/* patch.h: JSON Merge Patch, RFC 7396. */
#pragma once

#include "base/json.h"

/* Returns target, which may be NULL, as the patch leaves it. Changes neither; the result may share
 * parts of both. */
json_t *patch_merge(const json_t *target, const json_t *patch);
