/* Single decisions. tests/simulator tests how they add up over time. */
#include "executor/autoscaler.h"
#include "unit.h"

static const struct scale defaults = {.max = 20, .idle_ms = 300000};

static struct autoscaler_facts facts_with(int64_t instances, double cpu_share)
{
    return (struct autoscaler_facts){
        .now = 1000,
        .scale = &defaults,
        .slots = 1,
        .instances = instances,
        .cpus = 2,
        .cpu_share = cpu_share,
    };
}

static struct autoscaler_decision decide_on(struct autoscaler *scaler,
                                            const struct autoscaler_facts *facts,
                                            struct autoscaler_load load)
{
    autoscaler_observe(scaler, facts->now, &load);
    return autoscaler_decide(scaler, facts);
}

TEST(a_function_at_rest_needs_no_review)
{
    struct autoscaler scaler = {0};
    struct autoscaler_facts facts = facts_with(0, AUTOSCALER_UNKNOWN);
    struct autoscaler_decision decision = autoscaler_decide(&scaler, &facts);
    assert_int_equal(decision.instances, 0);
    assert_int_equal(decision.review_at, 0);
}

TEST(lag_alone_wakes_a_function_whatever_its_signal)
{
    for (enum scale_metric metric = 0; scale_metric_names[metric]; metric++) {
        struct scale scale = defaults;
        scale.metric = metric;
        struct autoscaler scaler = {0};
        struct autoscaler_facts facts = facts_with(0, AUTOSCALER_UNKNOWN);
        facts.scale = &scale;
        assert_int_equal(decide_on(&scaler, &facts, (struct autoscaler_load){.lag = 1}).instances,
                         1);
    }
}

TEST(lag_adds_no_instance_that_a_trigger_would_leave_idle)
{
    struct autoscaler scaler = {0};
    struct autoscaler_facts facts = facts_with(1, AUTOSCALER_UNKNOWN);
    struct autoscaler_load load = {.active = 1, .lag = 100000};
    assert_int_equal(decide_on(&scaler, &facts, load).instances, 1);
}

TEST(calls_that_come_one_by_one_do_not_outrun_the_measurement)
{
    struct autoscaler scaler = {0};
    struct autoscaler_facts facts = facts_with(0, AUTOSCALER_UNKNOWN);
    for (struct autoscaler_load load = {.waiting = 1}; load.waiting <= 10; load.waiting++) {
        facts.instances = decide_on(&scaler, &facts, load).instances;
        facts.instances = autoscaler_decide(&scaler, &facts).instances;
    }
    assert_int_equal(facts.instances, 2);

    facts.cpu_share = 0.01;
    assert_int_equal(autoscaler_decide(&scaler, &facts).instances, 10);
}

TEST(lasting_calls_fill_their_slots_and_are_never_slow_whatever_the_signal)
{
    for (enum scale_metric metric = 0; scale_metric_names[metric]; metric++) {
        struct scale scale = defaults;
        scale.metric = metric;
        struct autoscaler scaler = {0};
        struct autoscaler_facts facts = facts_with(1, 0.6);
        facts.scale = &scale;
        facts.slots = 8;
        struct autoscaler_load load = {.active = 8, .lasting = 8};
        decide_on(&scaler, &facts, load);

        facts.now += 2 * scale.idle_ms;
        assert_int_equal(autoscaler_decide(&scaler, &facts).instances, 1);

        load.calls = 10;
        load.busy_us = 10000;
        load.waiting = 1;
        assert_int_equal(decide_on(&scaler, &facts, load).instances, 2);
    }
}

TEST(asking_twice_gives_the_same_answer)
{
    struct autoscaler scaler = {0};
    struct autoscaler_facts facts = facts_with(2, 1);
    struct autoscaler_load load = {.waiting = 5, .active = 2};
    assert_int_equal(decide_on(&scaler, &facts, load).reason, AUTOSCALER_CPUS_FULL);

    facts.now += 2000;
    for (int i = 0; i < 2; i++) {
        struct autoscaler_decision decision = autoscaler_decide(&scaler, &facts);
        assert_int_equal(decision.instances, 3);
        AUTO_FREE char *reason = autoscaler_explain(&scaler, &facts, &decision);
        assert_string_equal(reason, "2 running and 5 waiting, and no call has ended for 2s");
    }
}

TEST(a_lowered_max_holds_at_once)
{
    struct autoscaler scaler = {0};
    struct autoscaler_facts facts = facts_with(30, 0);
    struct autoscaler_decision decision =
        decide_on(&scaler, &facts, (struct autoscaler_load){.active = 30});
    assert_int_equal(decision.instances, 20);
    assert_int_equal(decision.reason, AUTOSCALER_ABOVE_MAX);
}

TEST(adopted_instances_are_kept_for_a_window)
{
    struct autoscaler scaler = {0};
    struct autoscaler_facts facts = facts_with(8, AUTOSCALER_UNKNOWN);
    autoscaler_assume_busy(&scaler, &facts);
    assert_int_equal(autoscaler_decide(&scaler, &facts).instances, 8);
    facts.now += 59000;
    assert_int_equal(autoscaler_decide(&scaler, &facts).instances, 8);
    facts.now += 14000;
    assert_int_equal(autoscaler_decide(&scaler, &facts).instances, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_at_rest_needs_no_review),
        cmocka_unit_test(lag_alone_wakes_a_function_whatever_its_signal),
        cmocka_unit_test(lag_adds_no_instance_that_a_trigger_would_leave_idle),
        cmocka_unit_test(calls_that_come_one_by_one_do_not_outrun_the_measurement),
        cmocka_unit_test(lasting_calls_fill_their_slots_and_are_never_slow_whatever_the_signal),
        cmocka_unit_test(asking_twice_gives_the_same_answer),
        cmocka_unit_test(a_lowered_max_holds_at_once),
        cmocka_unit_test(adopted_instances_are_kept_for_a_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
