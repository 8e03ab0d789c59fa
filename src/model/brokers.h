/* brokers.h: the trigger types that an installation may lack, since each needs a library. */
#pragma once

#include "base/error.h"

/* Says how to get that type, and returns true, if it is one of them. */
bool brokers_explain_absence(const char *type, struct error *err);
