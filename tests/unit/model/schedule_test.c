#include "model/schedule.h"

#include "base/buffer.h"
#include "unit.h"

/* The ticks after a time must be those in expected: local times, each with a space after it. */
static void assert_ticks(const char *text, const char *after, const char *expected)
{
    struct schedule schedule;
    struct zone *zone = NULL;
    struct error err;
    if (schedule_parse(text, &schedule, &err) < 0 ||
        (schedule.zone[0] && zone_load(schedule.zone, &zone, &err) < 0))
        fail_msg("%s: %s", text, err.message);

    int64_t origin;
    assert_int_equal(timestamp_parse(after, &origin), 0);
    AUTO_BUFFER struct buffer ticks = {0};
    for (int64_t tick = origin; ticks.length < strlen(expected);) {
        tick = schedule_next(&schedule, zone, origin, tick);
        struct timestamp stamp = zone_timestamp(zone, tick);
        buffer_printf(&ticks, "%.19s%s ", stamp.text, strchr(stamp.text, '.') + strlen(".000"));
    }
    assert_string_equal(buffer_string(&ticks), expected);
    zone_free(zone);
}

#define FRIDAY "2027-01-01T00:00:00Z"

TEST(test_fields)
{
    assert_ticks("* * * * *", FRIDAY, "2027-01-01T00:01:00Z 2027-01-01T00:02:00Z ");
    assert_ticks("*/40 * * * * ?", FRIDAY, "2027-01-01T00:00:40Z 2027-01-01T00:01:00Z ");
    assert_ticks(" 5,50/9\t9-17/8 * * *\r\n", "2027-01-01T09:50:00.500Z",
                 "2027-01-01T09:59:00Z 2027-01-01T17:05:00Z ");
    assert_ticks("0 0 31 * *", "2027-01-31T00:00:00Z", "2027-03-31T00:00:00Z ");
    assert_ticks("0 0 29 feb *", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z ");
    assert_ticks("59 59 23 31 December *", FRIDAY, "2027-12-31T23:59:59Z ");
}

TEST(test_sunday_is_0_and_7)
{
    const char *weekend = "2027-01-02T00:00:00Z 2027-01-03T00:00:00Z 2027-01-09T00:00:00Z ";
    assert_ticks("0 0 * * 6,0", FRIDAY, weekend);
    assert_ticks("0 0 * * 6-7", FRIDAY, weekend);
    assert_ticks("0 0 ? * SAT-SUN", FRIDAY, weekend);
    assert_ticks("0 0 * * 1/2", FRIDAY, "2027-01-04T00:00:00Z 2027-01-06T00:00:00Z ");
}

TEST(test_either_day_is_enough_if_both_are_restricted)
{
    assert_ticks("0 0 13 * fri", FRIDAY, "2027-01-08T00:00:00Z 2027-01-13T00:00:00Z ");
    assert_ticks("0 0 */10 * fri", FRIDAY, "2027-01-08T00:00:00Z 2027-01-11T00:00:00Z ");
    assert_ticks("0 0 */1 * fri", FRIDAY, "2027-01-08T00:00:00Z 2027-01-15T00:00:00Z ");
    assert_ticks("0 0 30 2 mon", FRIDAY, "2027-02-01T00:00:00Z ");
}

TEST(test_descriptors)
{
    assert_ticks("@hourly", FRIDAY, "2027-01-01T01:00:00Z ");
    assert_ticks("@daily", FRIDAY, "2027-01-02T00:00:00Z ");
    assert_ticks("@weekly", FRIDAY, "2027-01-03T00:00:00Z ");
    assert_ticks("@monthly", FRIDAY, "2027-02-01T00:00:00Z ");
    assert_ticks("@annually", FRIDAY, "2028-01-01T00:00:00Z ");
    assert_ticks("TZ=Asia/Kathmandu @midnight", FRIDAY, "2027-01-02T00:00:00+05:45 ");
    assert_ticks("@every 1h30m", "2027-01-01T00:00:07Z",
                 "2027-01-01T01:30:07Z 2027-01-01T03:00:07Z ");
}

TEST(test_every_keeps_to_its_origin)
{
    struct schedule schedule = {.every_ms = 2000};
    assert_int_equal(schedule_next(&schedule, NULL, 8500, 0), 500);
    assert_int_equal(schedule_next(&schedule, NULL, 500, 2499), 2500);
    assert_int_equal(schedule_next(&schedule, NULL, 500, 9000), 10500);
}

TEST(test_a_fixed_time_runs_once_when_the_clocks_change)
{
    const char *berlin = "CRON_TZ=Europe/Berlin 30 2 * * *";
    assert_ticks(berlin, "2027-03-27T00:00:00Z",
                 "2027-03-27T02:30:00+01:00 2027-03-28T03:00:00+02:00 2027-03-29T02:30:00+02:00 ");
    assert_ticks(berlin, "2027-10-30T12:00:00Z",
                 "2027-10-31T02:30:00+02:00 2027-11-01T02:30:00+01:00 ");
    assert_ticks(berlin, "2027-03-28T00:59:59Z", "2027-03-28T03:00:00+02:00 ");
    assert_ticks(berlin, "2027-10-31T02:10:00+01:00", "2027-11-01T02:30:00+01:00 ");
    assert_ticks("TZ=America/Santiago @daily", "2027-09-04T12:00:00Z",
                 "2027-09-05T01:00:00-03:00 2027-09-06T00:00:00-03:00 ");
    assert_ticks("TZ=Australia/Lord_Howe 15 2 * * *", "2027-10-02T00:00:00Z",
                 "2027-10-03T02:30:00+11:00 2027-10-04T02:15:00+11:00 ");
}

TEST(test_other_jobs_keep_their_rhythm_when_the_clocks_change)
{
    const char *hourly = "TZ=Europe/Berlin 30 * * * *";
    assert_ticks(hourly, "2027-03-28T00:00:00Z",
                 "2027-03-28T01:30:00+01:00 2027-03-28T03:30:00+02:00 ");
    assert_ticks(hourly, "2027-10-31T00:00:00Z",
                 "2027-10-31T02:30:00+02:00 2027-10-31T02:30:00+01:00 2027-10-31T03:30:00+01:00 ");
    assert_ticks("TZ=Europe/Berlin */30 0-5 * * *", "2027-10-31T00:00:00Z",
                 "2027-10-31T02:30:00+02:00 2027-10-31T02:00:00+01:00 ");
}

TEST(test_faults_name_their_field)
{
    static const char *const cases[][2] = {
        {"", "but this has 0"},
        {"* * * *", "but this has 4"},
        {"0 0 0 * * * 2027", "but this has 7"},
        {"60 * * * * *", "second: \"60\" is not a number from 0 to 59"},
        {"60 * * * *", "minute: \"60\""},
        {"1, * * * *", "minute: \"\""},
        {"-1 * * * *", "minute: \"\""},
        {"*/0 * * * *", "minute: the step \"0\""},
        {"*/90 * * * *", "there is @every"},
        {"* 22-2 * * *", "hour: the range 22-2 runs backwards"},
        {"* 99999999999999999999 * * *", "hour: "},
        {"* * L * *", "day of the month: \"L\""},
        {"* * * janu *", "month: \"janu\" is not a number from 1 to 12 or a name such as jan"},
        {"* * * * 8", "weekday: \"8\""},
        {"0 0 30 2 *", "day of the month: month 2 has no day 30, so this would never run"},
        {"@reboot", "\"@reboot\" is not one of"},
        {"@daily 5", "nothing may follow @daily"},
        {"@every", "one duration"},
        {"@every 5", "@every: \"5\" is not a duration"},
        {"@every 10ms", "from 1s"},
        {"TZ= @daily", "TZ= takes a time zone"},
        {"CRON_TZ=Mars/Olympus @daily", "\"Mars/Olympus\" is not a time zone"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct error err = {0};
        assert_int_equal(schedule_check(cases[i][0], &err), -EINVAL);
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fields),
        cmocka_unit_test(test_sunday_is_0_and_7),
        cmocka_unit_test(test_either_day_is_enough_if_both_are_restricted),
        cmocka_unit_test(test_descriptors),
        cmocka_unit_test(test_every_keeps_to_its_origin),
        cmocka_unit_test(test_a_fixed_time_runs_once_when_the_clocks_change),
        cmocka_unit_test(test_other_jobs_keep_their_rhythm_when_the_clocks_change),
        cmocka_unit_test(test_faults_name_their_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
