/* farewell.h: how a router ends, failing no call.
 *
 * Relieved by an upgrade, it accepts no more, closes each connection with its next reply, and is a
 * router like any other until the last has gone. When the server stops, the listeners close from
 * the outside in, since calls that are running may still call other functions. */
#pragma once

#include "router/call.h"

/* Borrows router, whose servers are listening, for as long as the process lives. */
void farewell_prepare(struct router *router);
