/* nesting.h: how deep what users write may be. What is stored is sent on within lists and events,
 * and those must still be within Jansson's own limit. */
#pragma once

#include "base/json.h"

enum { NESTING_DEEPEST = 64 };

/* How many collections lie one within another; 0 for a scalar. */
int nesting_depth(const json_t *value);
