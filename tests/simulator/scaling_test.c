/* The real autoscaler, on simulated time. */
#include <inttypes.h>
#include <math.h>

#include "simulator/crowd.h"
#include "simulator/fixtures.h"

/* At the peak, 95 calls a second of 100 ms each keep 9.5 slots busy. */
#define PEAK_RATE 95
#define SERVICE_US (100 * MS_US)

struct signal {
    enum scale_metric metric;
    double target;
    int64_t slots;
    double rate_each; /* the calls a second that this should give to each instance */
};

static const struct signal signals[] = {
    {SCALE_CONCURRENCY, 0, 1, 10}, {SCALE_CONCURRENCY, 2, 8, 20}, {SCALE_RPS, 5, 1, 5},
    {SCALE_BACKLOG, 2, 1, 10},     {SCALE_LATENCY, 400, 1, 10},
};

/* Moments by which a pattern's rate, as a fraction of its peak, has been met. */
static const struct checkpoint {
    const char *pattern;
    int64_t seconds;
    double level;
} checkpoints[] = {
    {"step", 230, 0.2},
    {"step", 255, 1},
    {"step", 470, 1},
    {"spike", 230, 0.1},
    {"spike", 249, 1},
    {"ramp", 120, 0.5},
    {"ramp", 295, 1},
    {"periodic", 44, 1},
    {"periodic", 380, 1},
    {"periodic", 719, 1},
    {"sparse", 200, 1.0 / 15000},
};

struct trial {
    const struct pattern *pattern;
    const struct signal *signal;
    struct traffic traffic;
    struct scenario scenario;
    struct times arrivals;
    struct outcome outcome;
};

#define expect(trial, condition)                                                          \
    do {                                                                                  \
        if (!(condition))                                                                 \
            fail_msg("%s traffic, %s at %g, seed %" PRId64 ": %s is false",               \
                     (trial)->pattern->name, scale_metric_names[(trial)->signal->metric], \
                     (trial)->signal->target, (trial)->traffic.seed, #condition);         \
    } while (0)

static struct scenario with_signal(struct scenario scenario, const struct signal *signal)
{
    scenario.scale.metric = signal->metric;
    scenario.scale.target = signal->target;
    scenario.slots = signal->slots;
    return scenario;
}

static void for_each_trial(struct scenario scenario, struct traffic traffic,
                           void (*check)(const struct trial *trial))
{
    traffic.peak_rate = PEAK_RATE;
    for (const struct pattern *pattern = arrivals_patterns; pattern->name; pattern++) {
        struct trial trial = {.pattern = pattern, .traffic = traffic};
        trial.arrivals = arrivals_generate(pattern, &traffic);
        for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
            trial.signal = &signals[i];
            trial.scenario = with_signal(scenario, trial.signal);
            trial.outcome = simulation_run(&trial.scenario, &policy_kaon, &trial.arrivals);
            expect(&trial, trial.outcome.latencies.count == trial.arrivals.count);
            check(&trial);
            outcome_release(&trial.outcome);
        }
        times_release(&trial.arrivals);
    }
}

/* Enough for the rate, and no more than the surplus that is never worth removing. */
static bool is_right(int64_t instances, double exact)
{
    return (double)instances >= exact - 0.1 && (double)instances <= ceil(exact) / 0.8 + 1;
}

static void check_counts(const struct trial *trial)
{
    for (size_t i = 0; i < ARRAY_LEN(checkpoints); i++) {
        const struct checkpoint *point = &checkpoints[i];
        double exact = point->level * PEAK_RATE / trial->signal->rate_each;
        if (strcmp(point->pattern, trial->pattern->name) == 0)
            expect(trial,
                   is_right(instances_at(&trial->outcome, point->seconds * SECOND_US), exact));
    }
}

TEST(meets_the_rate_of_every_pattern)
{
    for_each_trial(exact_scenario(SERVICE_US), (struct traffic){.is_even = true}, check_counts);
}

TEST(settles_after_every_pattern)
{
    /* Each pattern's last rate is held for ten minutes more. */
    for (const struct pattern *pattern = arrivals_patterns; pattern->name; pattern++) {
        const struct phase *last = pattern->phases;
        while (last[1].seconds)
            last++;
        double rate = last->to * PEAK_RATE;
        struct traffic traffic = {.peak_rate = PEAK_RATE, .is_even = true};
        AUTO_TIMES struct times arrivals = arrivals_generate(pattern, &traffic);
        int64_t end = longest(&arrivals) + 10 * MINUTE_US;
        while (longest(&arrivals) < end) {
            int64_t next = longest(&arrivals) + (int64_t)(SECOND_US / rate);
            ARRAY_APPEND(&arrivals, next);
        }
        for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
            struct trial trial = {.pattern = pattern, .signal = &signals[i]};
            struct scenario scenario = with_signal(exact_scenario(SERVICE_US), trial.signal);
            AUTO_OUTCOME struct outcome outcome =
                simulation_run(&scenario, &policy_kaon, &arrivals);
            int64_t settled = instances_at(&outcome, end);
            expect(&trial, is_right(settled, rate / trial.signal->rate_each));
            for (int64_t at = end - 3 * MINUTE_US; at < end; at += SECOND_US)
                expect(&trial, instances_at(&outcome, at) == settled);
        }
    }
}

/* How often instances were removed only for some to be added again. Waking from zero is no flap. */
static int64_t count_flaps(const struct outcome *outcome)
{
    const struct change *changes = outcome->changes.items;
    int64_t flaps = 0;
    for (size_t i = 2; i < outcome->changes.count; i++) {
        int64_t low = changes[i - 1].instances;
        flaps += low > 0 && low < changes[i - 2].instances && low < changes[i].instances;
    }
    return flaps;
}

static void check_never_flaps(const struct trial *trial)
{
    expect(trial, count_flaps(&trial->outcome) == 0);
}

static void check_seldom_flaps(const struct trial *trial)
{
    const struct change *changes = trial->outcome.changes.items;
    for (size_t i = 2; i < trial->outcome.changes.count; i++) {
        int64_t top = changes[i - 1].instances;
        if (top > changes[i - 2].instances && top > changes[i].instances)
            expect(trial, changes[i].at - changes[i - 1].at >= MINUTE_US);
    }
    expect(trial, count_flaps(&trial->outcome) <= 3);
}

TEST(does_not_flap_under_even_traffic)
{
    struct traffic traffic = {.is_even = true};
    for_each_trial(exact_scenario(SERVICE_US), traffic, check_never_flaps);
}

TEST(does_not_chase_chance)
{
    struct scenario scenario = simulation_default_scenario();
    scenario.scale.max = 100;
    for (int64_t seed = 1; seed <= 3; seed++)
        for_each_trial(scenario, (struct traffic){.seed = seed}, check_seldom_flaps);
}

TEST(an_hour_of_steady_random_traffic_seldom_restarts_an_instance)
{
    for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
        struct scenario scenario = with_signal(simulation_default_scenario(), &signals[i]);
        struct traffic traffic = {.peak_rate = 50, .seed = 1};
        AUTO_OUTCOME struct outcome outcome = run_steady(&scenario, &policy_kaon, 3600, traffic);
        assert_in_range(count_flaps(&outcome), 0, 6);
    }
}

static void check_bounds(const struct trial *trial)
{
    const struct scale *scale = &trial->scenario.scale;
    const struct outcome *outcome = &trial->outcome;
    expect(trial, outcome->most_instances <= scale->max);
    expect(trial, outcome->changes.items[0].at == 0);
    for (size_t i = 0; i < outcome->changes.count; i++)
        expect(trial, outcome->changes.items[i].instances >= scale->min);
    expect(trial, last_change(outcome).instances == scale->min);
}

static void check_answer(const struct consultation *consultation, void *arg)
{
    (void)arg;
    const struct scale *scale = consultation->facts.scale;
    assert_in_range(consultation->answer, scale->min, scale->max);
}

TEST(stays_between_min_and_max)
{
    struct scenario scenario = simulation_default_scenario();
    scenario.scale.min = 2;
    scenario.scale.max = 4;
    scenario.on_consultation = check_answer;
    for_each_trial(scenario, (struct traffic){.seed = 1}, check_bounds);
}

static void check_reaches_zero(const struct trial *trial)
{
    struct change last = last_change(&trial->outcome);
    int64_t idle_at = longest(&trial->arrivals) + trial->scenario.scale.idle_ms * MS_US;
    expect(trial, last.instances == 0);
    expect(trial, last.at >= idle_at && last.at <= idle_at + SECOND_US);
}

TEST(reaches_zero_after_the_idle_time)
{
    struct scenario scenario = simulation_default_scenario();
    scenario.scale.max = 100;
    for_each_trial(scenario, (struct traffic){.seed = 1}, check_reaches_zero);
    scenario.scale.idle_ms = 2000;
    for_each_trial(scenario, (struct traffic){.seed = 2}, check_reaches_zero);
}

TEST(idle_time_counts_from_the_end_of_a_long_call)
{
    struct scenario scenario = exact_scenario(20 * SECOND_US);
    scenario.scale.idle_ms = 5000;
    AUTO_OUTCOME struct outcome outcome = run_burst(&scenario, &policy_kaon, 1);
    assert_int_equal(outcome.starts, 1);
    assert_in_range(last_change(&outcome).at, 25 * SECOND_US, 26 * SECOND_US);
}

TEST(meets_a_backlog_at_once_whatever_the_signal_and_routers)
{
    static const int64_t for_60_calls[] = {60, 30, 60, 20, 60};
    for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
        for (int64_t routers = 1; routers <= 4; routers++) {
            struct scenario scenario = with_signal(exact_scenario(SECOND_US), &signals[i]);
            scenario.routers = routers;
            AUTO_OUTCOME struct outcome outcome = run_burst(&scenario, &policy_kaon, 60);
            assert_true(instances_at(&outcome, 0) > 0);
            assert_int_equal(instances_at(&outcome, 50 * MS_US), for_60_calls[i]);
            assert_int_equal(outcome.most_instances, for_60_calls[i]);
        }
    }
}

TEST(trigger_lag_counts_as_backlog)
{
    struct scenario scenario = exact_scenario(SECOND_US);
    scenario.scale.metric = SCALE_BACKLOG;
    scenario.scale.target = 9;
    scenario.trigger_window = 10;
    AUTO_OUTCOME struct outcome outcome = run_burst(&scenario, &policy_kaon, 100);
    /* The ten calls that the router sees would make do with one. */
    assert_int_equal(instances_at(&outcome, 50 * MS_US), 10);
}

TEST(rps_follows_its_target_and_not_chance_overlaps)
{
    struct scenario scenario =
        with_signal(exact_scenario(10 * MS_US), &(struct signal){SCALE_RPS, 60, 1});
    struct traffic traffic = {.peak_rate = 200, .seed = 1};
    AUTO_OUTCOME struct outcome outcome = run_steady(&scenario, &policy_kaon, 300, traffic);
    assert_in_range(instances_at(&outcome, 299 * SECOND_US), 4, 5);
}

TEST(latency_keeps_its_target_with_fewer_instances_than_concurrency)
{
    struct scenario scenario = simulation_default_scenario();
    struct traffic traffic = {.peak_rate = 50, .seed = 1};
    AUTO_OUTCOME struct outcome eager = run_steady(&scenario, &policy_kaon, 300, traffic);
    scenario = with_signal(scenario, &(struct signal){SCALE_LATENCY, 400, 1});
    AUTO_OUTCOME struct outcome patient = run_steady(&scenario, &policy_kaon, 300, traffic);
    assert_in_range(times_percentile(&patient.latencies, 99), 0, 400 * MS_US);
    assert_true(patient.most_instances < eager.most_instances * 2 / 3);
}

TEST(latency_parts_calls_that_compute_but_not_calls_that_sleep)
{
    struct signal latency = {SCALE_LATENCY, 50, 64};
    struct traffic traffic = {.peak_rate = 300, .seed = 1};

    struct scenario computes = with_signal(exact_scenario(10 * MS_US), &latency);
    computes.computing = 1;
    computes.cpus = 8;
    AUTO_OUTCOME struct outcome parted = run_steady(&computes, &policy_kaon, 600, traffic);
    assert_in_range(instances_at(&parted, 599 * SECOND_US), 4, 8);
    assert_in_range(times_percentile(&parted.latencies, 95), 0, 50 * MS_US);
    assert_int_equal(count_flaps(&parted), 0);

    struct scenario sleeps = with_signal(exact_scenario(100 * MS_US), &latency);
    AUTO_OUTCOME struct outcome shared = run_steady(&sleeps, &policy_kaon, 60, traffic);
    assert_int_equal(shared.most_instances, 1);
}

TEST(holds_at_the_cpus_for_calls_that_compute_but_not_for_calls_that_sleep)
{
    for (enum scale_metric metric = 0; scale_metric_names[metric]; metric++) {
        struct scenario scenario = exact_scenario(500 * MS_US);
        scenario.scale.metric = metric;
        scenario.cpus = 4;
        AUTO_OUTCOME struct outcome sleeping = run_burst(&scenario, &policy_kaon, 100);
        assert_in_range(sleeping.most_instances, 50, 100);

        scenario.computing = 1;
        AUTO_OUTCOME struct outcome computing = run_burst(&scenario, &policy_kaon, 100);
        assert_int_equal(computing.most_instances, 4);
    }
}

TEST(repeated_bursts_that_compute_do_not_add_up)
{
    struct scenario scenario = simulation_default_scenario();
    scenario.computing = 1;
    AUTO_TIMES struct times arrivals = {0};
    for (int64_t i = 0; i < 30; i++)
        add_burst(&arrivals, i * 20 * SECOND_US, 100);
    AUTO_OUTCOME struct outcome outcome = simulation_run(&scenario, &policy_kaon, &arrivals);
    assert_in_range(outcome.most_instances, scenario.cpus, 3 * scenario.cpus);
}

static void check_few_instances(const struct trial *trial)
{
    /* Instances are added while the CPUs have room. From here on, they have none. */
    int64_t overloaded = instances_at(&trial->outcome, 250 * SECOND_US);
    expect(trial, trial->outcome.most_instances <= 16);
    if (strcmp(trial->pattern->name, "step") == 0 || strcmp(trial->pattern->name, "ramp") == 0)
        expect(trial, instances_at(&trial->outcome, 470 * SECOND_US) <= overloaded);
}

TEST(no_pattern_that_overloads_the_cpus_runs_away)
{
    struct scenario scenario = simulation_default_scenario();
    scenario.scale.max = 100;
    scenario.service_us = 40 * MS_US;
    scenario.computing = 1;
    for_each_trial(scenario, (struct traffic){.seed = 1}, check_few_instances);
}

TEST(long_computations_let_a_few_more_calls_in)
{
    struct scenario scenario = exact_scenario(5 * SECOND_US);
    scenario.computing = 1;
    AUTO_OUTCOME struct outcome outcome = run_burst(&scenario, &policy_kaon, 100);
    assert_int_equal(instances_at(&outcome, 1900 * MS_US), 2);
    assert_int_equal(instances_at(&outcome, 2500 * MS_US), 3);
    assert_in_range(outcome.most_instances, 3, 6);
}

TEST(decisions_are_the_same_when_replayed_among_other_functions)
{
    struct scenario scenario = simulation_default_scenario();
    struct crowd_outcome outcome = crowd_run(&scenario, 2000);
    assert_in_range(outcome.decisions, outcome.calls / 2, outcome.calls * 10);
    assert_int_equal(outcome.disagreements, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(meets_the_rate_of_every_pattern),
        cmocka_unit_test(settles_after_every_pattern),
        cmocka_unit_test(does_not_flap_under_even_traffic),
        cmocka_unit_test(does_not_chase_chance),
        cmocka_unit_test(an_hour_of_steady_random_traffic_seldom_restarts_an_instance),
        cmocka_unit_test(stays_between_min_and_max),
        cmocka_unit_test(reaches_zero_after_the_idle_time),
        cmocka_unit_test(idle_time_counts_from_the_end_of_a_long_call),
        cmocka_unit_test(meets_a_backlog_at_once_whatever_the_signal_and_routers),
        cmocka_unit_test(trigger_lag_counts_as_backlog),
        cmocka_unit_test(rps_follows_its_target_and_not_chance_overlaps),
        cmocka_unit_test(latency_keeps_its_target_with_fewer_instances_than_concurrency),
        cmocka_unit_test(latency_parts_calls_that_compute_but_not_calls_that_sleep),
        cmocka_unit_test(holds_at_the_cpus_for_calls_that_compute_but_not_for_calls_that_sleep),
        cmocka_unit_test(repeated_bursts_that_compute_do_not_add_up),
        cmocka_unit_test(no_pattern_that_overloads_the_cpus_runs_away),
        cmocka_unit_test(long_computations_let_a_few_more_calls_in),
        cmocka_unit_test(decisions_are_the_same_when_replayed_among_other_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
