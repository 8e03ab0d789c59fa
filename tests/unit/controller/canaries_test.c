/* What the executor reports may be behind what an operator has done. */
#include "controller/canaries.h"
#include "model/canary.h"
#include "model/patch.h"
#include "unit.h"

static json_t *function_with(int ready, enum canary_phase phase, int revision)
{
    struct canary_status canary = {phase, revision, 10, "", ""};
    return json_pack("{s{si so*}}", "status", "readyRevision", ready, "canary",
                     phase ? canary_status_patch(&canary) : NULL);
}

/* Takes both. */
static void expect(json_t *stored, json_t *report, int ready, enum canary_phase phase, int revision)
{
    AUTO_JSON json_t *merged = patch_merge(stored, report);
    AUTO_JSON json_t *function = json_deep_copy(merged);
    canaries_note_report(stored, function);
    assert_int_equal(json_int_at(function, "status.readyRevision", 0), ready);
    assert_int_equal(canary_status_read(function).phase, phase);
    assert_int_equal(canary_status_read(function).revision, revision);
    json_decref(stored);
    json_decref(report);
}

TEST(a_promotion_makes_the_revision_ready)
{
    expect(function_with(1, CANARY_RUNNING, 2), function_with(1, CANARY_PROMOTED, 2), 2,
           CANARY_PROMOTED, 2);
}

TEST(a_canary_that_has_ended_stays_so)
{
    expect(function_with(1, CANARY_ROLLED_BACK, 2), function_with(1, CANARY_PROMOTED, 2), 1,
           CANARY_ROLLED_BACK, 2);
    expect(function_with(2, CANARY_PROMOTED, 2), function_with(1, CANARY_ROLLED_BACK, 2), 2,
           CANARY_PROMOTED, 2);
}

TEST(a_verdict_on_one_that_was_replaced_is_dropped)
{
    expect(function_with(1, CANARY_PENDING, 3), function_with(1, CANARY_PROMOTED, 2), 1,
           CANARY_PENDING, 3);
    expect(function_with(2, CANARY_PENDING, 3), function_with(1, CANARY_RUNNING, 2), 2,
           CANARY_PENDING, 3);
    expect(function_with(1, CANARY_NONE, 0), function_with(1, CANARY_PROMOTED, 2), 1, CANARY_NONE,
           0);
}

TEST(a_revision_that_already_serves_is_no_canary)
{
    expect(function_with(1, CANARY_PENDING, 2), function_with(2, CANARY_NONE, 0), 2, CANARY_NONE,
           0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_promotion_makes_the_revision_ready),
        cmocka_unit_test(a_canary_that_has_ended_stays_so),
        cmocka_unit_test(a_verdict_on_one_that_was_replaced_is_dropped),
        cmocka_unit_test(a_revision_that_already_serves_is_no_canary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
