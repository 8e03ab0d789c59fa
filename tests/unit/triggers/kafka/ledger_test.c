#include "triggers/kafka/ledger.h"

#include "unit.h"

#define AUTO_LEDGER CLEANUP(ledger_release)

TEST(test_the_position_waits_for_the_first_unsettled_record)
{
    AUTO_LEDGER struct ledger ledger = LEDGER_EMPTY;
    assert_int_equal(ledger_position(&ledger), LEDGER_UNKNOWN);
    int64_t first = ledger_add(&ledger, 40);
    int64_t after_a_gap = ledger_add(&ledger, 44);
    int64_t last = ledger_add(&ledger, 45);

    ledger_settle(&ledger, last);
    assert_int_equal(ledger_position(&ledger), 40);
    ledger_settle(&ledger, first);
    assert_int_equal(ledger_position(&ledger), 44);
    ledger_settle(&ledger, after_a_gap);
    assert_int_equal(ledger_position(&ledger), 46);
}

TEST(test_it_grows_while_it_is_wrapped_around)
{
    AUTO_LEDGER struct ledger ledger = LEDGER_EMPTY;
    for (int64_t step = 0; step < 1000; step++) {
        ledger_add(&ledger, 20 * step);
        ledger_add(&ledger, 20 * step + 10);
        ledger_settle(&ledger, step);
        assert_int_equal(ledger_position(&ledger), 10 * (step + 1));
    }
}

TEST(test_it_follows_a_log_that_was_cut_short)
{
    AUTO_LEDGER struct ledger ledger = LEDGER_EMPTY;
    int64_t before = ledger_add(&ledger, 900);
    ledger_add(&ledger, 0);
    ledger_settle(&ledger, before);
    assert_int_equal(ledger_position(&ledger), 0);
}

TEST(test_a_rewind_forgets_what_was_settled_past_the_position)
{
    AUTO_LEDGER struct ledger ledger = LEDGER_EMPTY;
    ledger_add(&ledger, 7);
    ledger_settle(&ledger, ledger_add(&ledger, 8));
    ledger_rewind(&ledger);
    assert_int_equal(ledger.next, 7);

    ledger_settle(&ledger, ledger_add(&ledger, 7));
    assert_int_equal(ledger_position(&ledger), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_position_waits_for_the_first_unsettled_record),
        cmocka_unit_test(test_it_grows_while_it_is_wrapped_around),
        cmocka_unit_test(test_it_follows_a_log_that_was_cut_short),
        cmocka_unit_test(test_a_rewind_forgets_what_was_settled_past_the_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
