/* specialize.h: what an agent does with a specialize request before the runtime hears of it. */
#pragma once

#include <sys/types.h>

#include "agent/agent.h"

/* Verifies the request's signature, writes its secrets and configs, and applies its limits to the
 * runtime's process. The caller owns *ret_load, the message for the runtime. */
int specialize_prepare(const struct agent_setup *setup, pid_t runtime, const json_t *request,
                       json_t **ret_load, struct error *err);

/* Opens and unlinks the compile cache that the runtime wrote, or returns -1. */
int specialize_take_cache(const struct agent_setup *setup);

/* Runs a verification once, so that the real one finds its code and tables in memory. */
void specialize_warm_up(void);
