/* refusals.h: counts of the requests to routes that never became calls. Loop thread only. */
#pragma once

#include "metrics/report.h"

struct refusals;
struct router;

/* *refusals is a trigger's, or the router's for requests that match no route. It is NULL until the
 * first, and then one block, which its owner frees. */
void refusals_count(struct refusals **refusals, int status);

/* The same for the trigger NAMESPACE/NAME, unless that has been deleted. */
void refusals_count_for(struct router *router, struct slice key, int status);

void refusals_report(struct metrics_report *report, const struct router *router);
