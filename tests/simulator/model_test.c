/* The simulator's own arithmetic and its two other policies, against answers worked out on paper.
 */
#include "simulator/fixtures.h"

TEST(a_keep_alive_holds_each_instance_for_ten_minutes)
{
    struct scenario scenario = exact_scenario(SECOND_US);
    AUTO_TIMES struct times arrivals = {0};
    add_burst(&arrivals, 0, 3);
    add_burst(&arrivals, MINUTE_US, 1);
    AUTO_OUTCOME struct outcome outcome = simulation_run(&scenario, &policy_keep_alive, &arrivals);

    assert_int_equal(outcome.starts, 3);
    assert_int_equal(outcome.met_start, 3);
    assert_float_equal(times_mean(&outcome.waits), 7500, 0);
    assert_float_equal(outcome.instance_seconds, 2 * 601.01 + 661, 1e-3);
    assert_float_equal(outcome.frozen_seconds, 0, 0);
}

TEST(kaon_pays_for_its_template_throughout)
{
    struct scenario scenario = exact_scenario(SECOND_US);
    AUTO_OUTCOME struct outcome outcome = run_burst(&scenario, &policy_kaon, 1);
    assert_float_equal(outcome.instance_seconds, 301.1, 0.3);
    assert_float_equal(outcome.frozen_seconds, 660, 0);
}

TEST(calls_that_compute_share_the_cpus)
{
    struct scenario scenario = exact_scenario(SECOND_US);
    scenario.start_us = 0;
    scenario.computing = 0.5;
    AUTO_OUTCOME struct outcome apart = run_burst(&scenario, &policy_keep_alive, 8);
    assert_in_range(longest(&apart.latencies), 2500 * MS_US, 2501 * MS_US);

    scenario.slots = 8;
    AUTO_OUTCOME struct outcome together = run_burst(&scenario, &policy_keep_alive, 8);
    assert_in_range(longest(&together.latencies), 4500 * MS_US, 4501 * MS_US);
}

TEST(knative_wakes_at_once_and_grows_at_its_tick)
{
    struct scenario scenario = exact_scenario(10 * SECOND_US);
    AUTO_OUTCOME struct outcome outcome = run_burst(&scenario, &policy_knative, 10);
    assert_int_equal(instances_at(&outcome, 0), 1);
    assert_int_equal(instances_at(&outcome, 2 * SECOND_US - 1), 1);
    assert_int_equal(instances_at(&outcome, 2 * SECOND_US), 15);
    assert_int_equal(instances_at(&outcome, 60 * SECOND_US), 15);
    assert_int_equal(last_change(&outcome).instances, 0);
    assert_in_range(last_change(&outcome).at, 72 * SECOND_US, 80 * SECOND_US);
}

TEST(knative_settles_at_seventy_percent)
{
    struct scenario scenario = exact_scenario(100 * MS_US);
    struct traffic traffic = {.peak_rate = 95, .is_even = true};
    AUTO_OUTCOME struct outcome outcome = run_steady(&scenario, &policy_knative, 300, traffic);
    assert_int_equal(instances_at(&outcome, 299 * SECOND_US), 14);
}

static void count_report(const struct consultation *consultation, void *arg)
{
    *(int *)arg += consultation->has_report;
}

TEST(a_router_without_a_queue_reports_four_times_a_second)
{
    int reports = 0;
    struct scenario scenario = exact_scenario(MS_US);
    scenario.scale.min = 1;
    scenario.routers = 3;
    scenario.on_consultation = count_report;
    scenario.arg = &reports;
    struct traffic traffic = {.peak_rate = 90, .is_even = true};
    AUTO_OUTCOME struct outcome outcome = run_steady(&scenario, &policy_kaon, 100, traffic);
    assert_int_equal(longest(&outcome.waits), 0);
    assert_in_range(reports, 3 * 350, 3 * 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_keep_alive_holds_each_instance_for_ten_minutes),
        cmocka_unit_test(kaon_pays_for_its_template_throughout),
        cmocka_unit_test(calls_that_compute_share_the_cpus),
        cmocka_unit_test(knative_wakes_at_once_and_grows_at_its_tick),
        cmocka_unit_test(knative_settles_at_seventy_percent),
        cmocka_unit_test(a_router_without_a_queue_reports_four_times_a_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
