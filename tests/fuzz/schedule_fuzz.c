/* Cron schedules, time zones and amounts. The input has:
 *
 *     a line with a schedule, or a duration, size or share of a CPU
 *     a line with a time, in seconds since 2000
 *     a TZif file, or nothing for UTC */
#include <time.h>

#include "base/units.h"
#include "fuzz.h"
#include "model/schedule.h"

#define YEAR_2000 946684800

static void check_amounts(const char *text)
{
    int64_t amount, again;
    struct error err;
    if (duration_parse(text, &amount, &err) == 0)
        REQUIRE(duration_parse(duration_format(amount).text, &again, &err) == 0 && again == amount);
    if (size_parse(text, &amount, &err) == 0)
        REQUIRE(amount >= 0 && size_format(amount).text[0]);
    if (cpu_parse(text, &amount, &err) == 0)
        REQUIRE(amount >= 0);
}

static bool names_time(const struct schedule *schedule, int64_t local_time)
{
    struct tm date;
    gmtime_r(&(time_t){local_time}, &date);
    const int values[SCHEDULE_FIELDS] = {date.tm_sec,  date.tm_min,     date.tm_hour,
                                         date.tm_mday, date.tm_mon + 1, date.tm_wday};
    bool has[SCHEDULE_FIELDS];
    for (size_t i = 0; i < SCHEDULE_FIELDS; i++)
        has[i] = schedule->values[i] >> values[i] & 1;
    bool day = schedule->either_day ? has[SCHEDULE_DAY] || has[SCHEDULE_WEEKDAY]
                                    : has[SCHEDULE_DAY] && has[SCHEDULE_WEEKDAY];
    return has[SCHEDULE_SECOND] && has[SCHEDULE_MINUTE] && has[SCHEDULE_HOUR] &&
           has[SCHEDULE_MONTH] && day;
}

static void check_next_tick(const struct schedule *schedule, const struct zone *zone, int64_t now)
{
    int64_t tick = schedule_next(schedule, zone, 0, now);
    REQUIRE(tick > now);
    if (tick == SCHEDULE_NEVER)
        return;

    /* A server that restarts while it waits arrives at the same tick. */
    REQUIRE(schedule_next(schedule, zone, 0, now + (tick - now) / 2) == tick);
    REQUIRE(schedule_next(schedule, zone, 0, tick - 1) == tick);

    struct zone_span span = zone_span_at(zone, tick / SECOND_MS);
    REQUIRE(span.start <= tick / SECOND_MS && tick / SECOND_MS < span.end);
    bool makes_up_for_change = schedule->fixed_times && tick / SECOND_MS == span.start;
    if (schedule->every_ms)
        REQUIRE(tick % schedule->every_ms == 0 && tick - now <= schedule->every_ms);
    else
        REQUIRE(makes_up_for_change || names_time(schedule, tick / SECOND_MS + span.offset));
    REQUIRE(zone_timestamp(zone, tick).text[0]);
}

bool fuzz_target(struct slice input)
{
    AUTO_FREE char *text = fuzz_take_line(&input);
    AUTO_FREE char *time = fuzz_take_line(&input);
    check_amounts(text);

    struct schedule schedule;
    struct zone *zone = NULL;
    struct error err;
    if (schedule_parse(text, &schedule, &err) < 0 || (input.length && zone_parse(input, &zone) < 0))
        return false;
    int64_t seconds = YEAR_2000 + (int64_t)(uint32_t)strtoul(time, NULL, 10);
    check_next_tick(&schedule, zone, seconds * SECOND_MS);
    zone_free(zone);
    return true;
}
