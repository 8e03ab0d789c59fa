#include "unit.h"

#include "guard/limiter.h"

#define AUTO_LIMITER CLEANUP(limiter_release)
#define SECOND_US ((int64_t)1000000)

static const struct rate_rules ten_a_second = {.count = 10, .period_ms = 1000, .burst = 3};

static struct allowance take(struct limiter *limiter, int key, int64_t now_us)
{
    return limiter_take(limiter, &ten_a_second, SLICE_BYTES(key), now_us);
}

TEST(test_a_burst_and_then_the_rate)
{
    AUTO_LIMITER struct limiter limiter = {0};
    for (int left = 2; left >= 0; left--) {
        struct allowance allowance = take(&limiter, 1, 0);
        assert_true(allowance.granted);
        assert_int_equal(allowance.remaining, left);
    }
    struct allowance refusal = take(&limiter, 1, 40000);
    assert_false(refusal.granted);
    assert_int_equal(refusal.retry_ns, 60000000);
    assert_int_equal(refusal.reset_ns, 260000000);
    assert_true(take(&limiter, 2, 40000).granted);

    /* Refusals cost nothing, so one who never stops asking gets exactly the rate. */
    int granted = 0;
    for (int64_t now_us = 41000; now_us <= 10 * SECOND_US; now_us += 1000)
        granted += take(&limiter, 1, now_us).granted;
    assert_int_equal(granted, 100);

    assert_int_equal(take(&limiter, 1, 1000 * SECOND_US).remaining, 2);
}

TEST(test_a_rate_that_no_whole_time_fits_is_not_passed)
{
    const struct rate_rules rules = {.count = 600000, .period_ms = 1000, .burst = 10};
    AUTO_LIMITER struct limiter limiter = {0};
    int granted = 0;
    for (int64_t now_us = 0; now_us < SECOND_US / 10; now_us++)
        granted += limiter_take(&limiter, &rules, SLICE("a"), now_us).granted;
    assert_in_range(granted, 59900, 60010);
}

TEST(test_a_look_counts_nothing)
{
    AUTO_LIMITER struct limiter limiter = {0};
    for (int i = 0; i < 10; i++)
        assert_true(limiter_peek(&limiter, &ten_a_second, SLICE("a"), 0).granted);
    assert_int_equal(map_size(&limiter.debtors), 0);
}

TEST(test_a_crowd_is_bounded_and_frees_nobody_who_keeps_asking)
{
    AUTO_LIMITER struct limiter limiter = {0};
    int granted = 0;
    for (int key = 1; key < LIMITER_MOST_KEYS + 1000; key++) {
        take(&limiter, key, 0);
        granted += take(&limiter, 0, 0).granted;
    }
    assert_int_equal(granted, 3);
    assert_int_equal(map_size(&limiter.debtors), LIMITER_MOST_KEYS);

    for (int i = 0; i < LIMITER_MOST_KEYS; i++)
        take(&limiter, 0, SECOND_US);
    assert_int_equal(map_size(&limiter.debtors), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_burst_and_then_the_rate),
        cmocka_unit_test(test_a_rate_that_no_whole_time_fits_is_not_passed),
        cmocka_unit_test(test_a_look_counts_nothing),
        cmocka_unit_test(test_a_crowd_is_bounded_and_frees_nobody_who_keeps_asking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
