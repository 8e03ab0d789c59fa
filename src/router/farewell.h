/* farewell.h: how a router in a cluster ends on SIGTERM, failing no call. */
#pragma once

#include "router/call.h"

/* Borrows router, whose servers are listening, for as long as the process lives. */
void farewell_prepare(struct router *router);
