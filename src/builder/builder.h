/* builder.h: the role that turns a revision's source into what runs. */
#pragma once

#include "model/role.h"

int builder_start(const struct role *role, struct error *err);
