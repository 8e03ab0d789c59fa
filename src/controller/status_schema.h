/* status_schema.h: what the executor and the builder may leave in a status, as the API's
 * description has it. Pure. */
#pragma once

#include "model/schema.h"

/* Each gives the old value with a merge patch applied, which the caller owns, or -EINVAL. Unknown
 * fields are left out and not refused, since during an upgrade the writer may be the newer one. */
int status_schema_patch_function(const json_t *status, const json_t *patch, json_t **ret,
                                 struct fault *fault);
int status_schema_patch_build(const json_t *build, const json_t *patch, json_t **ret,
                              struct fault *fault);
