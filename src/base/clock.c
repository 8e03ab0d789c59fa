#include "base/clock.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_now_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

int64_t clock_now_ms(void)
{
    return clock_now_us() / 1000;
}

int64_t clock_wall_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
}

struct timestamp timestamp_of(int64_t wall_ms)
{
    time_t seconds = (time_t)(wall_ms / 1000);
    struct tm fields = {0};
    gmtime_r(&seconds, &fields);

    struct timestamp stamp;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &fields);
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03dZ", (int)(wall_ms % 1000));
    return stamp;
}

int timestamp_parse(const char *text, int64_t *ret_wall_ms)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
    if (!rest)
        return -EINVAL;

    int64_t milliseconds = 0;
    if (*rest == '.') {
        int64_t weight = 100;
        for (rest++; isdigit((unsigned char)*rest); rest++, weight /= 10)
            milliseconds += (*rest - '0') * weight;
    }
    struct tm zone = {0};
    rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return -EINVAL;

    *ret_wall_ms = ((int64_t)timegm(&fields) - zone.tm_gmtoff) * 1000 + milliseconds;
    return 0;
}
