/* patterns.h: lists of shell patterns, such as those with which a Runtime names files. */
#pragma once

#include "base/json.h"

/* Whether any of them matches the whole text. A * matches slashes too. */
bool patterns_match(const json_t *patterns, const char *text);

/* The same without regard to case, for a list that ends with NULL. */
bool patterns_match_any_case(const char *const *patterns, const char *text);
