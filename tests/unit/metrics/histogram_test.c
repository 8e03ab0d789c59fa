#include "metrics/histogram.h"

#include "unit.h"

static void a_bound_belongs_to_its_own_bucket(void **fixture)
{
    (void)fixture;
    struct histogram histogram = {0};
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        histogram_add(&histogram, histogram_bounds_us[i]);
        histogram_add(&histogram, histogram_bounds_us[i] + 1);
    }
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        assert_int_equal(histogram.buckets[i], i == 0 || i == HISTOGRAM_BOUNDS ? 1 : 2);
    assert_int_equal(histogram_count(&histogram), 2 * HISTOGRAM_BOUNDS);
}

static void quantiles_are_spread_within_a_bucket(void **fixture)
{
    (void)fixture;
    struct histogram histogram = {0};
    assert_int_equal(histogram_quantile(&histogram, 0.5), -1);

    for (int i = 0; i < 4; i++)
        histogram_add(&histogram, 7000);
    assert_int_equal(histogram.sum_us, 28000);
    assert_int_equal(histogram_quantile(&histogram, 0.5), 7500);
    assert_int_equal(histogram_quantile(&histogram, 1), 10000);

    histogram_add(&histogram, 1000000000);
    assert_int_equal(histogram_quantile(&histogram, 0.99), 300000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bound_belongs_to_its_own_bucket),
        cmocka_unit_test(quantiles_are_spread_within_a_bucket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
