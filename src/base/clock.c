#include "base/clock.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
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

/* Takes what fits a shape from the front of *text. In the shape, a digit is the highest allowed. */
static bool take_shape(const char **text, const char *shape)
{
    const char *at = *text;
    for (; *shape; shape++, at++)
        if (isdigit((unsigned char)*shape) ? *at < '0' || *at > *shape : *at != *shape)
            return false;
    *text = at;
    return true;
}

static bool has_exact_shape(const char *text)
{
    if (!take_shape(&text, "9999-19-39T29:59:59"))
        return false;
    if (take_shape(&text, ".9"))
        text += strspn(text, "0123456789");
    if (!take_shape(&text, "+") && !take_shape(&text, "-"))
        return strcmp(text, "Z") == 0;
    return (take_shape(&text, "19:59") || take_shape(&text, "23:59")) && !*text;
}

static bool is_in_calendar(const char *text)
{
    struct tm given = {0};
    if (!strptime(text, "%Y-%m-%dT%H", &given))
        return false;
    struct tm carried = given;
    timegm(&carried);
    return carried.tm_mday == given.tm_mday;
}

int timestamp_check(const char *text, struct error *err)
{
    if (has_exact_shape(text) && is_in_calendar(text))
        return 0;
    return error_say(err, -EINVAL, "must be a time such as 2030-01-31T12:00:00Z");
}
