#include "router/split.h"
#include "unit.h"

TEST(each_hundred_calls_hold_exactly_the_weight)
{
    for (int64_t weight = 0; weight <= 100; weight++) {
        struct split split = {.weight = weight};
        for (int round = 0; round < 3; round++) {
            int taken = 0;
            for (int i = 0; i < 100; i++)
                taken += split_take_turn(&split) == SIDE_CANARY;
            assert_int_equal(taken, weight);
        }
    }
}

TEST(a_pattern_in_the_traffic_hides_no_kind_of_call)
{
    struct split split = {.weight = 10, .dice = {1, 2, 3}};
    int taken[10] = {0};
    for (int i = 0; i < 10000; i++)
        taken[i % 10] += split_take_turn(&split) == SIDE_CANARY;
    for (int kind = 0; kind < 10; kind++)
        assert_in_range(taken[kind], 60, 140);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_hundred_calls_hold_exactly_the_weight),
        cmocka_unit_test(a_pattern_in_the_traffic_hides_no_kind_of_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
