#include "simulator/fixtures.h"

static void assert_parses(const char *text)
{
    static const int64_t expected[] = {0, 500 * MS_US, 500 * MS_US, 2 * SECOND_US};
    AUTO_TIMES struct times times = {0};
    struct error err;
    assert_int_equal(arrivals_parse(slice_of(text), &times, &err), 0);
    assert_int_equal(times.count, ARRAY_LEN(expected));
    assert_memory_equal(times.items, expected, sizeof expected);
}

static void assert_refused(struct slice text, const char *message)
{
    struct times times;
    struct error err;
    assert_true(arrivals_parse(text, &times, &err) < 0);
    assert_contains(err.message, message);
}

TEST(a_file_is_read_however_it_was_saved)
{
    assert_parses("0\n0.5\n0.5\n2\n");
    assert_parses("\xEF\xBB\xBF"
                  "0\r\n0.5\r\n\r\n 0.5\t\r\n2");
    assert_parses("2\n\n\n5e-1\n0\n.5\n\n");
    assert_parses("1700000000\n1700000000.5\n1700000000.5\n1700000002\n");
}

TEST(a_bad_line_is_named)
{
    assert_refused(SLICE("1\r\n\r\n2,5\r\n"), "line 3: \"2,5\" is not a time in seconds");
    assert_refused(SLICE("nan\n"), "line 1");
    assert_refused(SLICE("1\n1e300\n"), "line 2");
    assert_refused(SLICE("1\0002\n"), "line 1");
    assert_refused(SLICE("\x1b[2J\n"), "\\x1b");
    assert_refused(SLICE("\n \n"), "no arrival times");
    assert_refused(SLICE("0\n1700000000\n"), "more than 31 days");
}

TEST(a_seed_repeats_a_pattern_at_its_rate)
{
    const struct pattern *step = arrivals_find_pattern("step");
    AUTO_TIMES struct times first = arrivals_generate(step, &(struct traffic){50, false, 1});
    AUTO_TIMES struct times again = arrivals_generate(step, &(struct traffic){50, false, 1});
    AUTO_TIMES struct times other = arrivals_generate(step, &(struct traffic){50, false, 2});
    AUTO_TIMES struct times even = arrivals_generate(step, &(struct traffic){50, true, 1});

    assert_int_equal(first.count, again.count);
    assert_memory_equal(first.items, again.items, first.count * sizeof *first.items);
    assert_int_not_equal(first.items[0], other.items[0]);
    assert_in_range(first.count, 16400, 17200);
    assert_in_range(even.count, 16799, 16800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_read_however_it_was_saved),
        cmocka_unit_test(a_bad_line_is_named),
        cmocka_unit_test(a_seed_repeats_a_pattern_at_its_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
