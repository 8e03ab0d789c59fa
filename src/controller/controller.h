/* controller.h: the role that stores objects, bundles and logs, and serves the API. */
#pragma once

#include "model/role.h"

/* Sets the role going on role->loop, which the caller then runs until the process ends. */
int controller_start(const struct role *role, struct error *err);
