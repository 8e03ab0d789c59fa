/* clock.h: the time, and how it is written. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define SECOND_MS ((int64_t)1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)

/* Monotonic, and the same in every process of the machine. */
int64_t clock_now_us(void);
int64_t clock_now_ms(void);

/* Since 1970. */
int64_t clock_wall_ms(void);

/* RFC 3339 in UTC, with milliseconds. These sort as the times do. */
struct timestamp {
    char text[32];
};

struct timestamp timestamp_of(int64_t wall_ms);

/* Takes RFC 3339 with any offset, and near misses such as an offset of +0200. -EINVAL otherwise. */
int timestamp_parse(const char *text, int64_t *ret_wall_ms);

/* -EINVAL unless it is RFC 3339 to the letter, as a time must be that is passed on as it came. */
int timestamp_check(const char *text, struct error *err);
