/* executor.h: the role that keeps pools of sandboxes, specializes them, scales them and ends them.
 */
#pragma once

#include "model/role.h"

/* Sets the role going on role->loop, which the caller then runs until the process ends. */
int executor_start(const struct role *role, struct error *err);
