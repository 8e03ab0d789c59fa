/* carriers.h: what trigger controllers write to the queue, many items in one commit. */
#pragma once

#include "controller/call.h"

/* POST /v1/queue */
void carriers_write(const struct call *call);
