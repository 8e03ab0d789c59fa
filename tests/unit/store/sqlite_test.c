/* What the SQLite driver does beyond the contract. */
#include "rig.h"

#include <limits.h>

#include "failing_disk.h"

static int set_up(void **fixture)
{
    *fixture = rig_new(NULL);
    return 0;
}

static void a_commit_in_doubt_says_so_and_leaves_no_gap(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t before = put(rig, "a", "1");
    struct store_change one = {STORE_PUT, "a", SLICE("2")};
    struct answer answer = {0};
    fail_syncs(INT_MAX, EIO);
    store_commit(rig->store, &(struct store_commit){.changes = &one, .change_count = 1}, note,
                 &answer);
    await(rig, &answer);
    fail_syncs(0, 0);
    assert_int_equal(answer.result.code, -EIO);
    assert_contains(answer.result.error.message, "may or may not have been stored");

    assert_int_equal(put(rig, "a", "3"), before + 1);
    await_changes(rig, "", before, "a=3<1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_commit_in_doubt_says_so_and_leaves_no_gap, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
