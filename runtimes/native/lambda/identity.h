/* identity.h: who a function is, in the terms of AWS. */
#pragma once

#include "base/json.h"

#define IDENTITY_ACCOUNT "000000000000"

struct identity {
    const char *region, *arn;
};

/* Sets Lambda's variables, but for those that the function has of its own. The result lasts as long
 * as the process. */
struct identity identity_set_variables(const json_t *load);
