#include "unit.h"

#include "base/backoff.h"
#include "base/macros.h"

TEST(a_delay_doubles_up_to_the_longest_and_varies_by_a_fifth)
{
    static const int64_t cases[][2] = {{1, 1000}, {2, 2000}, {3, 4000}, {4, 5000}, {1000000, 5000}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        int64_t middle = cases[i][1], least = INT64_MAX, most = 0;
        for (int sample = 0; sample < 500; sample++) {
            int64_t delay = backoff_delay(1000, 5000, cases[i][0]);
            least = MIN(least, delay);
            most = MAX(most, delay);
        }
        assert_in_range(least, middle * 8 / 10, middle * 9 / 10);
        assert_in_range(most, middle * 11 / 10, middle * 12 / 10);
    }
}

TEST(no_backoff_stays_none)
{
    assert_int_equal(backoff_delay(0, 5000, INT64_MAX), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_delay_doubles_up_to_the_longest_and_varies_by_a_fifth),
        cmocka_unit_test(no_backoff_stays_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
