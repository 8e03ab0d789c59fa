/* collector.h: decides when old revisions and unused bundles are collected. Loop thread only.
 *
 * It follows the store, and starts a pass when a change may have left something over. A pass reads
 * every object, so the longer one took, the longer the next waits. In a cluster it is the leader's.
 */
#pragma once

#include "controller/call.h"

/* Lasts as long as the process. */
struct collector *collector_start(struct controller *controller);

bool collector_is_passing(const struct collector *collector);

/* POST /v1/gc */
void collector_run_now(const struct call *call);
