#include "base/units.h"

#include "base/clock.h"
#include "unit.h"

typedef int parser(const char *text, int64_t *ret, struct error *err);

/* -1 if it is refused. */
static int64_t parsed(parser *parse, const char *text)
{
    int64_t value;
    struct error err;
    return parse(text, &value, &err) == 0 ? value : -1;
}

TEST(test_durations)
{
    assert_int_equal(parsed(duration_parse, "0"), 0);
    assert_int_equal(parsed(duration_parse, "1.5s"), 1500);
    assert_int_equal(parsed(duration_parse, "1h30m250ms"), 90 * MINUTE_MS + 250);
    const char *const refused[] = {"",     "30",     "-1s", "1e3s",
                                   "0x1s", "1.2.3s", "5 m", "99999999999d"};
    for (size_t i = 0; i < ARRAY_LEN(refused); i++)
        assert_int_equal(parsed(duration_parse, refused[i]), -1);
    assert_string_equal(duration_format(90 * SECOND_MS).text, "1m30s");
}

TEST(test_sizes_and_cpus)
{
    assert_int_equal(parsed(size_parse, "1.5Gi"), 1536 * MIB);
    assert_int_equal(parsed(size_parse, "128MB"), 128000000);
    assert_int_equal(parsed(size_parse, "128m"), -1);
    assert_int_equal(parsed(cpu_parse, "0.29"), 290);
    assert_int_equal(parsed(cpu_parse, "250m"), 250);
    assert_string_equal(size_format(256 * MIB).text, "256Mi");
    assert_string_equal(size_format(1536).text, "1.5Ki");
}

TEST(test_timestamps)
{
    int64_t ms;
    assert_int_equal(timestamp_parse("2001-09-09T03:46:40.25+02:00", &ms), 0);
    assert_int_equal(ms, 1000000000250);
    assert_string_equal(timestamp_of(ms).text, "2001-09-09T01:46:40.250Z");
    assert_int_equal(timestamp_parse("2001-09-09T03:46:40", &ms), -EINVAL);

    const char *exact[] = {"2024-02-29T23:59:59Z", "2001-09-09T03:46:40.123456-23:30"};
    const char *inexact[] = {
        "",
        "2023-02-29T00:00:00Z",
        "2024-13-01T00:00:00Z",
        "2024-01-01T24:00:00Z",
        "2024-1-1T0:0:0Z",
        "2024-01-01T00:00:00",
        "2024-01-01T00:00:00.Z",
        "2024-01-01T00:00:00+0200",
        "2024-01-01T00:00:00+24:00",
        "2024-01-01T00:00:00+02:00 ",
    };
    struct error err;
    for (size_t i = 0; i < ARRAY_LEN(exact); i++)
        assert_int_equal(timestamp_check(exact[i], &err), 0);
    for (size_t i = 0; i < ARRAY_LEN(inexact); i++)
        assert_int_equal(timestamp_check(inexact[i], &err), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_durations),
        cmocka_unit_test(test_sizes_and_cpus),
        cmocka_unit_test(test_timestamps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
