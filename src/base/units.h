/* units.h: durations, sizes and shares of a CPU as people write them. */
#pragma once

#include "base/error.h"

/* "250ms", "1.5s", "1h30m", "7d", or "0". */
int duration_parse(const char *text, int64_t *ret_ms, struct error *err);

/* "256Mi", "1.5Gi", "500M" (powers of 1000), "32MiB", or a count of bytes. */
int size_parse(const char *text, int64_t *ret_bytes, struct error *err);

/* "2", "0.5" or "250m". */
int cpu_parse(const char *text, int64_t *ret_millicores, struct error *err);

struct quantity {
    char text[32];
};

/* Short forms for people, exact when the amount is round: "1m30s", "256Mi", "3.4Mi". */
struct quantity duration_format(int64_t ms);
struct quantity size_format(int64_t bytes);
