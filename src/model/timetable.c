#include "model/timetable.h"

int64_t timetable_next(const struct timetable *timetable, int64_t after)
{
    return schedule_next(&timetable->schedule, timetable->zone, timetable->origin, after);
}

static int64_t count_ticks(const struct timetable *timetable, int64_t after, int64_t until,
                           int64_t most)
{
    int64_t count = 0;
    while (count < most && (after = timetable_next(timetable, after)) <= until)
        count++;
    return count;
}

/* The earliest of the last so many ticks up to now. That many must lie after position. */
static int64_t first_of_last(const struct timetable *timetable, int64_t count, int64_t position,
                             int64_t now)
{
    int64_t low = position, high = now;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (count_ticks(timetable, middle, now, count) == count)
            low = middle;
        else
            high = middle;
    }
    return high;
}

struct timetable_step timetable_step(const struct timetable *timetable, int64_t position,
                                     int64_t now)
{
    int64_t tick = timetable_next(timetable, position);
    if (tick > now)
        return (struct timetable_step){TIMETABLE_WAIT, tick, position};

    int64_t kept = timetable->missed == MISSED_ALL ? TIMETABLE_MOST_MADE_UP : 1;
    int64_t first_kept = tick;
    if (count_ticks(timetable, tick, now, kept) == kept)
        first_kept = first_of_last(timetable, kept, tick, now);

    bool too_late = timetable->missed == MISSED_SKIP && now - first_kept > TIMETABLE_GRACE_MS;
    if (first_kept == tick && !too_late)
        return (struct timetable_step){TIMETABLE_RUN, tick, tick};

    int64_t until = too_late ? first_kept : first_kept - 1;
    int64_t count = count_ticks(timetable, position, until, TIMETABLE_MOST_COUNTED);
    return (struct timetable_step){TIMETABLE_MISS, tick, until, count};
}
