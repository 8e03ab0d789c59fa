/* backoff.h: how long to wait before trying again. */
#pragma once

#include <stdint.h>

/* first after one failure, doubled for each further one up to longest, and then moved by up to a
 * fifth either way, so that what failed together does not come back together. */
int64_t backoff_delay(int64_t first_ms, int64_t longest_ms, int64_t failures);
