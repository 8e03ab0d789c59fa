/* patterns.h: the lists of shell patterns with which a Runtime names files and variables. */
#pragma once

#include "base/json.h"

/* Whether any of them matches the whole text. A * matches slashes too. */
bool patterns_match(const json_t *patterns, const char *text);
