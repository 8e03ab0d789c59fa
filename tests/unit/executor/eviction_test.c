#include "base/macros.h"
#include "executor/eviction.h"
#include "unit.h"

TEST(the_quick_the_large_and_the_old_go_first)
{
    double usual = eviction_worth(100000, 20 * MIB, 60000);
    assert_true(eviction_worth(50000, 20 * MIB, 60000) < usual);
    assert_true(eviction_worth(100000, 40 * MIB, 60000) < usual);
    assert_true(eviction_worth(100000, 20 * MIB, 120000) < usual);
}

TEST(a_slow_load_outweighs_size_but_not_any_age)
{
    double hello = eviction_worth(10000, 5 * MIB, 60000);
    assert_true(eviction_worth(2000000, 80 * MIB, 60000) > hello);
    assert_true(eviction_worth(2000000, 80 * MIB, 3600000) < hello);
}

TEST(figures_near_zero_do_not_decide)
{
    double nothing = eviction_worth(0, 0, 0);
    assert_true(nothing > 0);
    assert_float_equal(eviction_worth(10, 4 * KIB, 1) / nothing, 1, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_quick_the_large_and_the_old_go_first),
        cmocka_unit_test(a_slow_load_outweighs_size_but_not_any_age),
        cmocka_unit_test(figures_near_zero_do_not_decide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
