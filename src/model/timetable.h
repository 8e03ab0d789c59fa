/* timetable.h: which ticks of a schedule run, and which count as missed. Pure.
 *
 * Times are in milliseconds since 1970. A position is the time up to which every tick has been
 * dealt with. */
#pragma once

#include "model/schedule.h"

enum {
    TIMETABLE_MOST_MADE_UP = 100,
    TIMETABLE_MOST_COUNTED = 10000,
    TIMETABLE_GRACE_MS = MINUTE_MS,
};

/* What becomes of the ticks that are due, when the scheduler has been away. */
enum missed_policy {
    MISSED_ONCE, /* the latest runs */
    MISSED_ALL,  /* the latest TIMETABLE_MOST_MADE_UP run */
    MISSED_SKIP, /* the latest runs, unless it is later than TIMETABLE_GRACE_MS */
};

struct timetable {
    struct schedule schedule;
    struct zone *zone;
    int64_t origin;
    enum missed_policy missed;
};

enum timetable_action { TIMETABLE_WAIT, TIMETABLE_RUN, TIMETABLE_MISS };

struct timetable_step {
    enum timetable_action action;
    int64_t tick;     /* to wait for, to run, or the first that is missed */
    int64_t position; /* once the step is done */
    int64_t count;    /* of those missed, up to TIMETABLE_MOST_COUNTED */
};

int64_t timetable_next(const struct timetable *timetable, int64_t after);

/* What to do next. Its cost has a bound, however far position lies behind. */
struct timetable_step timetable_step(const struct timetable *timetable, int64_t position,
                                     int64_t now);
