/* style.h: a Runtime as the functions of one style see it. */
#pragma once

#include "base/json.h"

/* A copy with what spec.byStyle says of that style put in its place. NULL is the runtime's first
 * style. The caller owns the result. */
json_t *runtime_for_style(const json_t *runtime, const char *style);

/* Of such a copy, spec.build with only the steps that a function with this spec may need; NULL if
 * that leaves none. The caller owns the result. */
json_t *runtime_build_for(const json_t *styled, const json_t *spec);
