/* schedule.h: cron schedules, and when they tick.
 *
 *     [CRON_TZ=ZONE] [SECOND] MINUTE HOUR DAY MONTH WEEKDAY    or @daily and the like, or @every 5m
 *
 * When the clocks change, a job at fixed times still runs once for each: at the change for a time
 * that is skipped, and the first time round for one that comes twice. A job that runs every hour,
 * or whose minute starts with "*", follows the clock as it stands, and so keeps its rhythm. */
#pragma once

#include "model/zone.h"

#define SCHEDULE_NEVER INT64_MAX

enum schedule_field {
    SCHEDULE_SECOND,
    SCHEDULE_MINUTE,
    SCHEDULE_HOUR,
    SCHEDULE_DAY,
    SCHEDULE_MONTH,
    SCHEDULE_WEEKDAY,
    SCHEDULE_FIELDS,
};

struct schedule {
    char zone[ZONE_NAME_LONGEST + 1]; /* of the prefix, or empty */
    int64_t every_ms;                 /* for @every, which has none of the rest */
    uint64_t values[SCHEDULE_FIELDS]; /* a bit for each */
    bool either_day;                  /* day and weekday are both restricted, and one is enough */
    bool fixed_times;
};

/* Refuses a schedule that never ticks. Does not look the zone up. */
int schedule_parse(const char *text, struct schedule *ret, struct error *err);

/* Looks the zone up too. */
int schedule_check(const char *text, struct error *err);

/* The first tick later than after_ms, or SCHEDULE_NEVER. @every is in step with origin_ms. */
int64_t schedule_next(const struct schedule *schedule, const struct zone *zone, int64_t origin_ms,
                      int64_t after_ms);
