/* pool_size.h: how many generic containers to keep ready, from how many were lately taken. Pure.
 * All zeros is a pool from which none has been. Times are in milliseconds. */
#pragma once

#include <stdint.h>

struct pool_size {
    int64_t burst; /* taken since burst_began */
    int64_t burst_began;
    int64_t peak; /* the largest recent burst, as it stood at peak_at */
    int64_t peak_at;
};

enum {
    POOL_SIZE_BURST_MS = 1000,
    POOL_SIZE_HALF_LIFE_MS = 30000,
};

/* Notes that a container was wanted, whether or not one was ready. */
void pool_size_note_demand(struct pool_size *size, int64_t now);

/* Enough for the largest burst of late, which counts half as much after each half-life. */
int64_t pool_size_target(const struct pool_size *size, int64_t now, int64_t min, int64_t max);
