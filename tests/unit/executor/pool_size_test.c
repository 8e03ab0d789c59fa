#include "executor/pool_size.h"
#include "unit.h"

static void take(struct pool_size *size, int64_t now, int count)
{
    for (int i = 0; i < count; i++)
        pool_size_note_demand(size, now);
}

TEST(the_target_stays_between_min_and_max)
{
    struct pool_size size = {0};
    assert_int_equal(pool_size_target(&size, 5000, 2, 8), 2);
    take(&size, 5000, 50);
    assert_int_equal(pool_size_target(&size, 5000, 2, 8), 8);
}

TEST(the_largest_burst_counts_and_not_the_sum)
{
    struct pool_size size = {0};
    take(&size, 5000, 4);
    take(&size, 5000 + POOL_SIZE_BURST_MS - 1, 2);
    take(&size, 5000 + POOL_SIZE_BURST_MS, 3);
    assert_int_equal(pool_size_target(&size, 7000, 0, 100), 6);
}

TEST(a_burst_fades_by_halves_until_a_smaller_one_outweighs_it)
{
    struct pool_size size = {0};
    take(&size, 0, 16);
    assert_int_equal(pool_size_target(&size, POOL_SIZE_HALF_LIFE_MS - 1, 0, 100), 16);
    assert_int_equal(pool_size_target(&size, POOL_SIZE_HALF_LIFE_MS, 0, 100), 8);
    assert_int_equal(pool_size_target(&size, 1000 * POOL_SIZE_HALF_LIFE_MS, 0, 100), 0);

    take(&size, 2 * POOL_SIZE_HALF_LIFE_MS, 5);
    assert_int_equal(pool_size_target(&size, 2 * POOL_SIZE_HALF_LIFE_MS, 0, 100), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_target_stays_between_min_and_max),
        cmocka_unit_test(the_largest_burst_counts_and_not_the_sum),
        cmocka_unit_test(a_burst_fades_by_halves_until_a_smaller_one_outweighs_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
