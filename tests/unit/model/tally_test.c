#include "model/tally.h"
#include "unit.h"

TEST(a_duration_is_kept_to_within_an_eighth)
{
    for (int64_t us = 0; us < (int64_t)24 * 3600 * 1000000; us += us / 7 + 1) {
        struct tally tally = {0};
        tally_time(&tally, us);
        assert_in_range(tally_quantile_us(&tally, 0.9), us, us + us / 8);
        assert_int_equal(tally_slower_than(&tally, us), 0);
        assert_int_equal(tally_slower_than(&tally, us - us / 8 - 1), us > 0);
    }
}

TEST(it_crosses_the_link_unchanged)
{
    struct tally tally = {0};
    for (int64_t i = 0; i < 1000; i++) {
        tally_count(&tally, i % 5 == 0);
        tally_time(&tally, i * i * i);
    }
    tally_time(&tally, INT64_MAX);
    AUTO_JSON json_t *json = tally_to_json(&tally);
    struct tally copy = tally_from_json(json);
    assert_memory_equal(&copy, &tally, sizeof tally);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_duration_is_kept_to_within_an_eighth),
        cmocka_unit_test(it_crosses_the_link_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
