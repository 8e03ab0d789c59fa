/* relay.h: the endpoints that another role answers. */
#pragma once

#include "controller/call.h"

void relay_invoke(const struct call *call);
void relay_activity(const struct call *call);
void relay_node(const struct call *call);
