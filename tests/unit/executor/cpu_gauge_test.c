#include "unit.h"

#include "executor/cpu_gauge.h"

TEST(an_instance_that_is_kept_off_the_cpus_does_not_pass_for_asleep)
{
    struct cpu_demand waiting = {.us = 500, .sleeps = 7, .runnable = true};
    struct cpu_demand asleep = {.us = 500, .sleeps = 7};
    assert_int_equal(cpu_gauge_growth(waiting, waiting, 10000), 10000);
    assert_int_equal(cpu_gauge_growth(asleep, asleep, 10000), 0);
    assert_int_equal(cpu_gauge_growth(asleep, waiting, 10000), 0);
    assert_int_equal(cpu_gauge_growth(waiting, (struct cpu_demand){600, 8, true}, 10000), 100);
}

TEST(a_missing_or_shrunken_sample_tells_nothing)
{
    struct cpu_demand some = {.us = 500};
    assert_int_equal(cpu_gauge_growth((struct cpu_demand){.us = -1}, some, 10000), -1);
    assert_int_equal(cpu_gauge_growth(some, (struct cpu_demand){.us = 400}, 10000), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_instance_that_is_kept_off_the_cpus_does_not_pass_for_asleep),
        cmocka_unit_test(a_missing_or_shrunken_sample_tells_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
