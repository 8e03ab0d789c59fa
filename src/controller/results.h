/* results.h: the outcomes of async calls, and those who wait for them. */
#pragma once

#include "base/clock.h"
#include "controller/post.h"

#define RESULTS_LONGEST_WAIT_MS (5 * MINUTE_MS)

/* What the queue calls a result. The caller frees it. */
char *results_name(const char *namespace, const char *id);

/* Wakes whoever waits for the result of that name. */
void results_announce(struct post *post, const char *name);

void results_get(const struct call *call);
