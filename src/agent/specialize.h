/* specialize.h: what an agent does with a specialize request before the runtime hears of it. */
#pragma once

#include <sys/types.h>

#include "agent/agent.h"

/* Writes the request's secrets and configs, and applies its limits to the process. */
int specialize_furnish(const struct agent_setup *setup, pid_t process, const json_t *request,
                       struct error *err);

/* Verifies the request's signature, and then furnishes. The caller owns *ret_load, the message for
 * the runtime. */
int specialize_prepare(const struct agent_setup *setup, pid_t runtime, const json_t *request,
                       json_t **ret_load, struct error *err);

/* Opens and unlinks the compile cache that the runtime wrote, or returns -1. */
int specialize_take_cache(const struct agent_setup *setup);

/* Runs a verification once, so that the real one finds its code and tables in memory. */
void specialize_warm_up(void);
