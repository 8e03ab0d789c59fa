/* callout.h: the socket for context.call, whose requests go on to the routers. Loop thread only. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct callout;

/* Listens at POD_CALL_SOCKET, and closes every connection until callout_direct. Lasts as long as
 * the process. */
int callout_open(uv_loop_t *loop, struct callout **ret, struct error *err);

/* Copies address, whose host must be numeric. */
void callout_direct(struct callout *callout, const char *address);
