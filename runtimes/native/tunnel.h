/* tunnel.h: passes bytes both ways between two wires, on a thread that has nothing else to do. */
#pragma once

#include "native/wire.h"

/* Starts with what each has unread, and passes the end of the router's side on. Returns once the
 * program has ended its side or the router has closed, which keeps the deadlines. */
void tunnel_carry(struct wire *router, struct wire *program);
