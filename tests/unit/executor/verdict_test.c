#include "executor/verdict.h"
#include "unit.h"

enum { MS = 1000, INTERVAL_MS = 60000 };

static struct canary_rules rules;
static struct evidence evidence;

static int begin(void **fixture)
{
    (void)fixture;
    rules = canary_rules_read(NULL);
    evidence = (struct evidence){.weight = 10, .elapsed_ms = INTERVAL_MS};
    return 0;
}

static void add(struct tally *tally, int calls, int errors, int64_t ms)
{
    for (int i = 0; i < calls; i++) {
        tally_count(tally, i < errors);
        tally_time(tally, ms * MS);
    }
}

static void add_stable(int calls, int errors, int64_t ms)
{
    add(&evidence.stable, calls, errors, ms);
    add(&evidence.stable_ever, calls, errors, ms);
}

static struct verdict expect(enum verdict_kind kind, const char *reason)
{
    struct verdict verdict = verdict_reach(&rules, &evidence);
    assert_int_equal(verdict.kind, kind);
    assert_string_equal(verdict.reason ?: "", reason);
    return verdict;
}

TEST(a_step_needs_both_its_time_and_its_calls)
{
    add_stable(180, 0, 5);
    add(&evidence.canary, 19, 0, 5);
    assert_int_equal(expect(VERDICT_AWAIT_CALLS, "TooFewCalls").review_in_ms, 0);
    add(&evidence.canary, 1, 1, 5);
    expect(VERDICT_ADVANCE, "Healthy");
    evidence.elapsed_ms -= 7;
    assert_int_equal(expect(VERDICT_WATCH, "").review_in_ms, 7);
}

TEST(one_failure_in_five_ends_it_before_the_interval_does)
{
    evidence.elapsed_ms = 1;
    add_stable(180, 0, 5);
    add(&evidence.canary, 20, 4, 5);
    assert_string_equal(expect(VERDICT_ROLL_BACK, "ErrorRate").message,
                        "at 10%, 4 of its 20 calls failed (20%), against 0 of the old revision's "
                        "180 (0%); maxErrors allows 5% more");
}

TEST(a_broken_canary_need_not_wait_for_its_calls)
{
    add_stable(40, 0, 5);
    add(&evidence.canary, 4, 4, 5);
    expect(VERDICT_AWAIT_CALLS, "TooFewCalls");
    add(&evidence.canary, 1, 1, 5);
    expect(VERDICT_ROLL_BACK, "ErrorRate");
}

TEST(failures_that_the_old_revision_shares_are_not_held_against_it)
{
    add_stable(900, 270, 5);
    add(&evidence.canary, 100, 33, 5);
    expect(VERDICT_ADVANCE, "Healthy");
}

TEST(what_may_be_chance_neither_passes_nor_fails)
{
    add_stable(180, 18, 5);
    add(&evidence.canary, 20, 4, 5);
    expect(VERDICT_AWAIT_CALLS, "Undecided");
    add_stable(1620, 162, 5);
    add(&evidence.canary, 180, 36, 5);
    expect(VERDICT_ROLL_BACK, "ErrorRate");
}

TEST(a_large_step_is_compared_with_the_old_revisions_earlier_calls)
{
    add(&evidence.canary, 20, 0, 100);
    add_stable(1, 0, 100);
    expect(VERDICT_AWAIT_CALLS, "TooFewCalls");
    add(&evidence.stable_ever, 200, 0, 10);
    expect(VERDICT_ROLL_BACK, "Latency");
}

TEST(slowness_is_judged_over_a_whole_step)
{
    add_stable(180, 0, 100);
    add(&evidence.canary, 20, 0, 190);
    expect(VERDICT_ADVANCE, "Healthy");
    add(&evidence.canary, 4, 0, 900);
    expect(VERDICT_AWAIT_CALLS, "Undecided");
    add(&evidence.canary, 1, 0, 900);
    expect(VERDICT_ROLL_BACK, "Latency");
    evidence.elapsed_ms = 1;
    expect(VERDICT_WATCH, "");
}

TEST(a_few_milliseconds_are_no_slowdown_but_may_break_a_limit)
{
    add_stable(180, 0, 1);
    add(&evidence.canary, 20, 0, 15);
    expect(VERDICT_ADVANCE, "Healthy");
    rules.max_latency_ms = 10;
    assert_non_null(strstr(expect(VERDICT_ROLL_BACK, "Latency").message, "maxLatency allows 10ms"));
}

TEST(a_deadline_ends_only_a_step_that_cannot_be_judged)
{
    rules.deadline_ms = INTERVAL_MS + 5;
    assert_int_equal(expect(VERDICT_AWAIT_CALLS, "TooFewCalls").review_in_ms, 5);
    evidence.elapsed_ms += 5;
    expect(VERDICT_ROLL_BACK, "Deadline");
    add_stable(20, 0, 5);
    add(&evidence.canary, 20, 0, 5);
    expect(VERDICT_ADVANCE, "Healthy");
}

/* Whether a release with the default rules is promoted, if it is judged after every call. */
static bool is_promoted(unsigned short dice[3], double stable_fails, double canary_fails)
{
    evidence = (struct evidence){.weight = rules.steps[0], .elapsed_ms = INTERVAL_MS};
    while (evidence.weight < CANARY_WHOLE) {
        if (erand48(dice) * CANARY_WHOLE < (double)evidence.weight)
            add(&evidence.canary, 1, erand48(dice) < canary_fails, 0);
        else
            add_stable(1, erand48(dice) < stable_fails, 0);
        enum verdict_kind kind = verdict_reach(&rules, &evidence).kind;
        if (kind == VERDICT_ROLL_BACK)
            return false;
        if (kind == VERDICT_ADVANCE) {
            evidence.weight = canary_next_weight(&rules, evidence.weight);
            evidence.canary = evidence.stable = (struct tally){0};
        }
    }
    return true;
}

static int promoted_of_a_thousand(double stable_fails, double canary_fails)
{
    unsigned short dice[3] = {1, 2, 3};
    int count = 0;
    for (int i = 0; i < 1000; i++)
        count += is_promoted(dice, stable_fails, canary_fails);
    return count;
}

TEST(chance_seldom_misleads_even_with_the_fewest_calls)
{
    assert_in_range(promoted_of_a_thousand(0, 0.2), 0, 5);
    assert_in_range(promoted_of_a_thousand(0.01, 0.01), 990, 1000);
    assert_in_range(promoted_of_a_thousand(0.1, 0.1), 970, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_step_needs_both_its_time_and_its_calls, begin),
        cmocka_unit_test_setup(one_failure_in_five_ends_it_before_the_interval_does, begin),
        cmocka_unit_test_setup(a_broken_canary_need_not_wait_for_its_calls, begin),
        cmocka_unit_test_setup(failures_that_the_old_revision_shares_are_not_held_against_it,
                               begin),
        cmocka_unit_test_setup(what_may_be_chance_neither_passes_nor_fails, begin),
        cmocka_unit_test_setup(a_large_step_is_compared_with_the_old_revisions_earlier_calls,
                               begin),
        cmocka_unit_test_setup(slowness_is_judged_over_a_whole_step, begin),
        cmocka_unit_test_setup(a_few_milliseconds_are_no_slowdown_but_may_break_a_limit, begin),
        cmocka_unit_test_setup(a_deadline_ends_only_a_step_that_cannot_be_judged, begin),
        cmocka_unit_test_setup(chance_seldom_misleads_even_with_the_fewest_calls, begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
