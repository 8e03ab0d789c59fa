/* init.h: the starters that `kaon init` copies. */
#pragma once

#include "base/json.h"

/* The names of the built-in runtimes that have one. The caller owns the array. */
json_t *init_starters(void);
