#include "executor/pool_size.h"

#include "base/macros.h"

static int64_t faded_peak(const struct pool_size *size, int64_t now)
{
    int64_t half_lives = (now - size->peak_at) / POOL_SIZE_HALF_LIFE_MS;
    return size->peak >> MIN(half_lives, 63);
}

void pool_size_note_demand(struct pool_size *size, int64_t now)
{
    if (size->burst == 0 || now - size->burst_began >= POOL_SIZE_BURST_MS) {
        size->burst = 0;
        size->burst_began = now;
    }
    size->burst++;
    if (size->burst >= faded_peak(size, now)) {
        size->peak = size->burst;
        size->peak_at = now;
    }
}

int64_t pool_size_target(const struct pool_size *size, int64_t now, int64_t min, int64_t max)
{
    return MAX(MIN(faded_peak(size, now), max), min);
}
