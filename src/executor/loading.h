/* loading.h: what every driver does to have a container load a revision. */
#pragma once

#include "executor/driver.h"

/* The agent's `specialize`, but for what depends on where the container is. The caller owns it. */
json_t *loading_message(const struct role *role, const struct revision *revision,
                        const struct container_order *order);

/* Ends the phase that began at *began_us, and begins the next. */
void loading_end_phase(struct container_phases *phases, const char *name, int64_t *began_us);

/* Why a load that ran out of time failed. The caller frees it. */
char *loading_timeout_reason(const struct revision *revision);
