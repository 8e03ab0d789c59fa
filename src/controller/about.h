/* about.h: what a controller says of itself. All but the keys, it says even before it has started.
 */
#pragma once

#include "controller/call.h"

void about_health(const struct call *call);
void about_readiness(const struct call *call);
void about_server(const struct call *call);
void about_keys(const struct call *call);
