/* router.h: the role that matches calls to functions and forwards them to instances. */
#pragma once

#include "model/role.h"

/* Sets the role going on role->loop, which the caller then runs until the process ends. */
int router_start(const struct role *role, struct error *err);
