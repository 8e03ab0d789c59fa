/* figures.h: the router's metrics. */
#pragma once

#include "router/call.h"

/* Counts a call that has ended against its function, unless that has been deleted. */
void figures_count_call(const struct call *call, int64_t ended_us);

/* Has them given to every scrape from now on. */
void figures_register(struct router *router);
