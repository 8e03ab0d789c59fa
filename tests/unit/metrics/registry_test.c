#include "metrics/registry.h"

#include "unit.h"

enum { MEMBERS = 1000 };

static struct map members;
static int visits[MEMBERS];

static void visit(struct metrics_report *report, const void *member, void *arg)
{
    (void)report, (void)arg;
    visits[(const int *)member - visits]++;
}

static void count_report(struct metrics_report *report, void *arg)
{
    ++*(int *)arg;
    metrics_report_free(report);
}

static void set_member(int number, bool is_present)
{
    AUTO_FREE char *key = xasprintf("default/f%d", number);
    map_remove(&members, slice_of(key));
    if (is_present)
        map_put(&members, slice_of(key), &visits[number]);
}

static int set_up(void **fixture)
{
    for (int i = 0; i < MEMBERS; i++) {
        set_member(i, true);
        visits[i] = 0;
    }
    metrics_identify("router", "router-0");
    metrics_register_members(&members, visit, NULL);
    *fixture = xmalloc(sizeof(uv_loop_t));
    return uv_loop_init(*fixture);
}

static int tear_down(void **fixture)
{
    AUTO_FREE uv_loop_t *loop = *fixture;
    map_release(&members);
    return uv_loop_close(loop);
}

static void members_may_come_and_go_between_turns(void **fixture)
{
    int reports = 0;
    metrics_gather(*fixture, NULL, count_report, &reports);
    assert_int_equal(visits[0], 1);
    assert_int_equal(visits[MEMBERS / 2], 0);
    assert_int_equal(reports, 0);

    set_member(0, true);
    set_member(MEMBERS - 1, false);
    uv_run(*fixture, UV_RUN_DEFAULT);
    assert_int_equal(reports, 1);
    for (int i = 0; i < MEMBERS; i++)
        assert_int_equal(visits[i], i != MEMBERS - 1);
}

static void gatherings_do_not_pile_up(void **fixture)
{
    int reports = 0;
    for (int i = 0; i < 100; i++)
        metrics_gather(*fixture, "default", count_report, &reports);
    assert_in_range(reports, 80, 99);

    uv_run(*fixture, UV_RUN_DEFAULT);
    assert_int_equal(reports, 100);
    assert_int_equal(visits[MEMBERS - 1], 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(members_may_come_and_go_between_turns, set_up, tear_down),
        cmocka_unit_test_setup_teardown(gatherings_do_not_pile_up, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
