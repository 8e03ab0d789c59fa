/* reports.h: when simulated routers report their load, by the rules of docs/router-link.md. */
#pragma once

#include "simulator/world.h"

/* Follows each event: sends what is due, and sets a time for other changes of load. */
void reports_send(struct world *world);

int64_t reports_next_due(const struct world *world);
