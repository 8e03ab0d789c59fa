#include "http/pace.h"

#include "unit.h"

static const struct pace_rule rule = {.patience_ms = 10000, .least_rate = 100};

/* When a peer that sends so many bytes each second is out of time; 0 if not within an hour. */
static uint64_t second_of_failure(struct pace_rule under, size_t bytes)
{
    struct pace pace = {0};
    for (uint64_t second = 0; second < 3600; second++) {
        if (pace_wait(&pace, under, second * 1000) <= 0)
            return second;
        pace_credit(&pace, under, second * 1000, bytes);
    }
    return 0;
}

TEST(the_slower_a_peer_is_the_sooner_it_fails)
{
    assert_int_equal(second_of_failure(rule, 0), 10);
    assert_int_equal(second_of_failure(rule, 50), 19);
    assert_int_equal(second_of_failure(rule, 100), 0);
    assert_int_equal(second_of_failure((struct pace_rule){.patience_ms = 10000}, 1), 0);
}

TEST(a_fast_start_buys_no_more_than_the_whole_and_a_stop_forgives)
{
    struct pace pace = {0};
    pace_wait(&pace, rule, 0);
    pace_credit(&pace, rule, 1000, 1000000);
    assert_int_equal(pace_wait(&pace, rule, 9000), 2000);
    pace_stop(&pace);
    assert_int_equal(pace_wait(&pace, rule, 50000), 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slower_a_peer_is_the_sooner_it_fails),
        cmocka_unit_test(a_fast_start_buys_no_more_than_the_whole_and_a_stop_forgives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
