/* console.h: serves the web console's files. They hold no data, so they need no token. */
#pragma once

#include "controller/call.h"

/* The call's item names the file; without one it is the page. */
void console_serve(const struct call *call);
