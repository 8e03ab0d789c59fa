#include "model/timetable.h"

#include "unit.h"

#define DAY_MS (24 * HOUR_MS)

static struct timetable timetable_of(const char *schedule, enum missed_policy missed)
{
    struct timetable timetable = {.missed = missed};
    struct error err;
    assert_int_equal(schedule_parse(schedule, &timetable.schedule, &err), 0);
    return timetable;
}

/* Takes the step that is due, which must be this one. */
static void take_step(const struct timetable *timetable, int64_t *position, int64_t now,
                      enum timetable_action action, int64_t tick, int64_t count)
{
    struct timetable_step step = timetable_step(timetable, *position, now);
    assert_int_equal(step.action, action);
    assert_int_equal(step.tick, tick);
    assert_int_equal(step.count, count);
    *position = step.position;
}

TEST(test_a_tick_runs_once_even_if_the_clock_goes_back)
{
    struct timetable hourly = timetable_of("@hourly", MISSED_SKIP);
    int64_t position = 0;
    take_step(&hourly, &position, HOUR_MS - 1, TIMETABLE_WAIT, HOUR_MS, 0);
    take_step(&hourly, &position, HOUR_MS, TIMETABLE_RUN, HOUR_MS, 0);
    take_step(&hourly, &position, HOUR_MS - MINUTE_MS, TIMETABLE_WAIT, 2 * HOUR_MS, 0);
    take_step(&hourly, &position, HOUR_MS, TIMETABLE_WAIT, 2 * HOUR_MS, 0);
}

TEST(test_once_runs_the_latest_however_late)
{
    struct timetable daily = timetable_of("@daily", MISSED_ONCE);
    int64_t position = 0, now = 5 * DAY_MS - 1;
    take_step(&daily, &position, now, TIMETABLE_MISS, DAY_MS, 3);
    take_step(&daily, &position, now, TIMETABLE_RUN, 4 * DAY_MS, 0);
    take_step(&daily, &position, now, TIMETABLE_WAIT, 5 * DAY_MS, 0);
}

TEST(test_skip_runs_only_what_is_hardly_late)
{
    struct timetable daily = timetable_of("@daily", MISSED_SKIP);
    int64_t position = 0, late = TIMETABLE_GRACE_MS + 1;
    take_step(&daily, &position, DAY_MS + late, TIMETABLE_MISS, DAY_MS, 1);
    take_step(&daily, &position, 4 * DAY_MS + late, TIMETABLE_MISS, 2 * DAY_MS, 3);
    take_step(&daily, &position, 6 * DAY_MS + late - 1, TIMETABLE_MISS, 5 * DAY_MS, 1);
    take_step(&daily, &position, 6 * DAY_MS + late - 1, TIMETABLE_RUN, 6 * DAY_MS, 0);
}

TEST(test_all_runs_the_latest_hundred_in_order)
{
    struct timetable hourly = timetable_of("@every 1h", MISSED_ALL);
    int64_t position = 0, now = 107 * HOUR_MS;
    take_step(&hourly, &position, now, TIMETABLE_MISS, HOUR_MS, 7);
    for (int64_t hour = 8; hour <= 107; hour++)
        take_step(&hourly, &position, now, TIMETABLE_RUN, hour * HOUR_MS, 0);
    take_step(&hourly, &position, now, TIMETABLE_WAIT, 108 * HOUR_MS, 0);
}

TEST(test_decades_of_seconds_take_one_step)
{
    struct timetable fast = timetable_of("* * * * * *", MISSED_ONCE);
    int64_t position = 0, now = 20000 * DAY_MS;
    take_step(&fast, &position, now, TIMETABLE_MISS, SECOND_MS, TIMETABLE_MOST_COUNTED);
    take_step(&fast, &position, now, TIMETABLE_RUN, now, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_tick_runs_once_even_if_the_clock_goes_back),
        cmocka_unit_test(test_once_runs_the_latest_however_late),
        cmocka_unit_test(test_skip_runs_only_what_is_hardly_late),
        cmocka_unit_test(test_all_runs_the_latest_hundred_in_order),
        cmocka_unit_test(test_decades_of_seconds_take_one_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
