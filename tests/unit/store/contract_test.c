/* What store.h promises, tried on every driver. */
#include "rig.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/random.h"
#include "etcd_server.h"

static const struct store_driver *driver;
static struct etcd_server etcd;

static int set_up(void **fixture)
{
    *fixture = rig_new(driver == &store_etcd ? etcd.endpoint : NULL);
    return 0;
}

static void reads_keys_and_prefixes_in_order(void **fixture)
{
    struct rig *rig = *fixture;
    put(rig, "a/2", "two");
    put(rig, "a/1", "");
    put(rig, "a/~", "last");
    put(rig, "a", "bare");
    put(rig, "a0", "beyond");

    assert_range(rig, (struct store_range){"a"}, "a=bare");
    assert_range(rig, (struct store_range){"a/"}, "");
    assert_range(rig, (struct store_range){"a/", true}, "a/1= a/2=two a/~=last");
    assert_range(rig, (struct store_range){"a/", true, "a/1 ", 1}, "a/2=two");
    assert_range(rig, (struct store_range){"a/", true, "0", 1}, "a/1=");
}

static void says_whether_a_page_is_the_last(void **fixture)
{
    struct rig *rig = *fixture;
    put_numbered(rig, 3);
    AUTO_ANSWER struct answer part = read_range(rig, (struct store_range){"n/", true, .limit = 2});
    AUTO_ANSWER struct answer all = read_range(rig, (struct store_range){"n/", true, .limit = 3});
    assert_true(part.result.page.more);
    assert_false(all.result.page.more);

    AUTO_FREE char *large = filler(STORE_PAGE_BYTES);
    put(rig, "big/1", large);
    put(rig, "big/2", large);
    AUTO_ANSWER struct answer big = read_range(rig, (struct store_range){"big/", true, .limit = 9});
    assert_int_equal(big.result.page.count, 1);
    assert_true(big.result.page.more);
}

static void a_failed_guard_changes_nothing(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t first = put(rig, "g/a", "1");
    int64_t second = put(rig, "g/a", "2");

    assert_int_equal(put_if(rig, (struct store_guard){"g/a", false, first}), -ESTALE);
    assert_int_equal(put_if(rig, (struct store_guard){"g/a", false, 0}), -ESTALE);
    assert_int_equal(put_if(rig, (struct store_guard){"g/b", false, second}), -ESTALE);
    assert_int_equal(put_if(rig, (struct store_guard){"g/", true, first}), -ESTALE);
    assert_range(rig, (struct store_range){"x/", true}, "");

    assert_true(put_if(rig, (struct store_guard){"g/a", false, second}) > second);
    assert_true(put_if(rig, (struct store_guard){"g/b", false, 0}) > second);
    assert_true(put_if(rig, (struct store_guard){"g/", true, second}) > second);
    assert_range(rig, (struct store_range){"x/", true}, "x/1=1 x/2=2");
}

/* As a transaction guards a list that it has read. */
static int64_t put_if_unchanged(struct rig *rig, const struct store_page *page)
{
    AUTO_FREE struct store_guard *guards = xcalloc(page->count + 1, sizeof *guards);
    guards[0] = (struct store_guard){"n/", true, page->revision};
    for (size_t i = 0; i < page->count; i++)
        guards[i + 1] =
            (struct store_guard){page->entries[i].key, false, page->entries[i].revision};
    struct store_change one = {STORE_PUT, "x", SLICE("")};
    return commit(rig, &(struct store_commit){guards, page->count + 1, &one, 1});
}

static void each_of_hundreds_of_guards_counts(void **fixture)
{
    struct rig *rig = *fixture;
    static const struct store_change upsets[] = {
        {STORE_PUT, "n/00000"}, {STORE_DELETE, "n/00150"}, {STORE_PUT, "n/new"}};
    put_numbered(rig, 300);
    for (size_t i = 0; i < ARRAY_LEN(upsets); i++) {
        AUTO_ANSWER struct answer all = read_range(rig, (struct store_range){"n/", true});
        assert_true(put_if_unchanged(rig, &all.result.page) > 0);
        change(rig, upsets[i].action, upsets[i].key, "");
        assert_int_equal(put_if_unchanged(rig, &all.result.page), -ESTALE);
    }
}

static void each_change_of_a_commit_has_its_own_revision(void **fixture)
{
    struct rig *rig = *fixture;
    put(rig, "d/1", "1");
    put(rig, "d/2", "2");
    int64_t after = put(rig, "gone", "3");
    struct store_change changes[] = {
        {STORE_PUT, "z", SLICE("4")}, {STORE_DELETE, "gone"},       {STORE_DELETE_PREFIX, "d/"},
        {STORE_DELETE, "absent"},     {STORE_PUT, "a", SLICE("5")},
    };
    int64_t last = commit(rig, &(struct store_commit){NULL, 0, changes, ARRAY_LEN(changes)});
    AUTO_ANSWER struct answer now = read_range(rig, (struct store_range){"", true});
    assert_int_equal(now.result.page.entries[0].revision, last);

    static const char *const rests[] = {"z=4 gone=-<3 d/1=-<1 d/2=-<2 a=5",
                                        "gone=-<3 d/1=-<1 d/2=-<2 a=5", "d/1=-<1 d/2=-<2 a=5",
                                        "d/2=-<2 a=5", "a=5"};
    for (size_t i = 0; i < ARRAY_LEN(rests); i++) {
        store_close(rig->store);
        open_store(rig);
        AUTO_ANSWER struct answer rest = changes_after(rig, "", after);
        assert_page(&rest.result.page, rests[i]);
        after = rest.result.page.entries[0].revision;
        if (i == 0)
            assert_int_equal(after, now.result.page.entries[1].revision);
    }
    assert_int_equal(after, last);
}

/* The size and the alphabet of a full Secret, sealed. */
static void the_largest_object_comes_back_whole(void **fixture)
{
    struct rig *rig = *fixture;
    size_t size = 4 * MIB / 3 + 4 * KIB;
    AUTO_FREE char *noise = xmalloc(size);
    random_fill(noise, size);
    AUTO_FREE char *value = base64_encode((struct slice){noise, size});
    int64_t first = put(rig, "secret", value);
    assert_true(first > 0 && put(rig, "secret", value) > first);

    AUTO_ANSWER struct answer read = read_range(rig, (struct store_range){"secret"});
    AUTO_ANSWER struct answer seen = changes_after(rig, "", first);
    assert_true(slice_equal(read.result.page.entries[0].value, slice_of(value)));
    assert_true(slice_equal(seen.result.page.entries[0].value, slice_of(value)));
    assert_true(slice_equal(seen.result.page.entries[0].previous, slice_of(value)));
}

static void one_of_many_racing_commits_wins(void **fixture)
{
    struct rig *rig = *fixture;
    struct store_guard absent = {"lock"};
    struct store_change take = {STORE_PUT, "lock", SLICE("mine")};
    struct answer answers[50] = {0};
    for (size_t i = 0; i < ARRAY_LEN(answers); i++)
        store_commit(rig->store, &(struct store_commit){&absent, 1, &take, 1}, note, &answers[i]);

    size_t losers = 0;
    for (size_t i = 0; i < ARRAY_LEN(answers); i++)
        losers += await(rig, &answers[i]) == -ESTALE;
    assert_int_equal(losers, ARRAY_LEN(answers) - 1);
    assert_range(rig, (struct store_range){"lock"}, "lock=mine");
}

static void a_watch_gives_each_change_with_what_it_replaced(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t start = put(rig, "w/a", "1");
    put(rig, "w/a", "2");
    put(rig, "w/b", "3");
    change(rig, STORE_DELETE, "w/absent", "");
    change(rig, STORE_DELETE_PREFIX, "w/", "");
    int64_t end = put(rig, "other", "");

    AUTO_ANSWER struct answer all = changes_after(rig, "w/", start);
    assert_page(&all.result.page, "w/a=2<1 w/b=3 w/a=-<2 w/b=-<3");
    assert_int_equal(all.result.page.revision, end);

    AUTO_ANSWER struct answer rest = changes_after(rig, "w/", all.result.page.entries[2].revision);
    assert_page(&rest.result.page, "w/b=-<3");
}

static void a_long_history_comes_in_pages_without_a_gap(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t after = put(rig, "start", "");
    put_numbered(rig, STORE_CHANGES_IN_A_PAGE + 10);

    size_t seen = 0;
    for (bool more = true; more;) {
        AUTO_ANSWER struct answer answer = changes_after(rig, "n/", after);
        for (size_t i = 0; i < answer.result.page.count; i++)
            assert_int_equal(strtoul(answer.result.page.entries[i].key + 2, NULL, 10), seen++);
        after = answer.result.page.revision;
        more = answer.result.page.more;
    }
    assert_int_equal(seen, STORE_CHANGES_IN_A_PAGE + 10);
}

static void a_waiting_watch_ends_at_a_commit_or_at_closing(void **fixture)
{
    struct rig *rig = *fixture;
    AUTO_ANSWER struct answer woken = {0};
    store_watch(rig->store, &(struct store_watch){"", put(rig, "a", "1"), true}, note, &woken);
    assert_range(rig, (struct store_range){"a"}, "a=1");
    assert_false(woken.done);

    int64_t latest = put(rig, "b", "2");
    assert_int_equal(await(rig, &woken), 0);
    assert_page(&woken.result.page, "b=2");

    struct answer cancelled = {0};
    store_watch(rig->store, &(struct store_watch){"", latest, true}, note, &cancelled);
    store_close(rig->store);
    open_store(rig);
    assert_int_equal(cancelled.result.code, -ECANCELED);
}

static void the_history_is_bounded_by_count_and_by_size(void **fixture)
{
    struct rig *rig = *fixture;
    shorten_history(rig);
    int64_t first = put(rig, "kept", "1");
    int64_t second = put(rig, "kept", "2");
    put_numbered(rig, SHORT_HISTORY_CHANGES);
    assert_int_equal(try_watch(rig, first), -ERANGE);
    assert_int_equal(try_watch(rig, second), 0);

    AUTO_FREE char *large = filler(SHORT_HISTORY_BYTES / 4);
    int64_t revisions[6];
    for (size_t i = 0; i < ARRAY_LEN(revisions); i++)
        revisions[i] = put(rig, "big", large);
    assert_int_equal(try_watch(rig, revisions[0]), -ERANGE);
    assert_int_equal(try_watch(rig, revisions[4]), 0);
    assert_int_equal(try_watch(rig, revisions[5] + 1), -ERANGE);
    assert_range(rig, (struct store_range){"kept"}, "kept=2");
}

static void values_history_and_the_revision_outlast_closing(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t start = put(rig, "a", "1");
    put(rig, "b", "2");
    int64_t last = change(rig, STORE_DELETE, "b", "");
    store_close(rig->store);
    open_store(rig);

    assert_range(rig, (struct store_range){"", true}, "a=1");
    AUTO_ANSWER struct answer history = changes_after(rig, "", start);
    assert_page(&history.result.page, "b=2 b=-<2");
    assert_true(put(rig, "c", "3") > last);
}

/* A limit on the size of files stands in for the disk, and etcd has an alarm for it. */
static int64_t put_without_room(struct rig *rig, const char *key)
{
    AUTO_FREE char *large = filler(2 * MIB);
    if (driver == &store_etcd) {
        etcd_server_set_alarm(&etcd, "ACTIVATE");
        int64_t refused = put(rig, key, large);
        etcd_server_set_alarm(&etcd, "DEACTIVATE");
        return refused;
    }
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, usual.rlim_max});
    int64_t refused = put(rig, key, large);
    setrlimit(RLIMIT_FSIZE, &usual);
    return refused;
}

static void a_full_disk_is_reported_and_loses_nothing(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t before = put(rig, "a", "1");
    assert_int_equal(put_without_room(rig, "a"), -ENOSPC);
    assert_range(rig, (struct store_range){"a"}, "a=1");
    put(rig, "a", "2");
    AUTO_ANSWER struct answer history = changes_after(rig, "", before);
    assert_page(&history.result.page, "a=2<1");
}

/* The fence, 0 once it is given up, or a negative errno. The key must then be as expected. */
static int64_t lease(struct rig *rig, const char *holder, int64_t ttl_ms, const char *expected)
{
    AUTO_ANSWER struct answer answer = {0};
    store_lease(rig->store, &(struct store_lease){"l/a", slice_of(holder), ttl_ms}, note, &answer);
    assert_false(answer.done);
    int r = await(rig, &answer);
    assert_page(&answer.result.page, expected);
    return r == 0 && answer.result.page.count ? answer.result.page.entries[0].revision : r;
}

static void a_lease_has_one_holder_and_renewing_is_no_change(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t fence = lease(rig, "one", HOUR_MS, "l/a=one");
    assert_true(fence > 0);
    assert_int_equal(lease(rig, "two", HOUR_MS, "l/a=one"), -EBUSY);
    assert_int_equal(lease(rig, "two", 0, "l/a=one"), -EBUSY);
    assert_int_equal(lease(rig, "one", HOUR_MS, "l/a=one"), fence);

    AUTO_ANSWER struct answer since = changes_after(rig, "", fence);
    assert_int_equal(since.result.code, 0);
    assert_page(&since.result.page, "");
}

static void a_lease_that_has_passed_on_fences_out_its_holder(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t first = lease(rig, "one", HOUR_MS, "l/a=one");
    assert_true(put_if(rig, (struct store_guard){"l/a", false, first}) > first);

    assert_int_equal(lease(rig, "one", 0, ""), 0);
    assert_int_equal(lease(rig, "one", 0, ""), 0);
    await_changes(rig, "l/", first, "l/a=-<one");

    int64_t second = lease(rig, "two", HOUR_MS, "l/a=two");
    assert_true(second > first);
    assert_int_equal(put_if(rig, (struct store_guard){"l/a", false, first}), -ESTALE);
    assert_int_equal(put_if(rig, (struct store_guard){"l/a", false, second - 1}), -ESTALE);
    assert_true(put_if(rig, (struct store_guard){"l/a", false, second}) > second);
}

static void a_lease_outlasts_closing_and_ends_only_after_its_last_renewal(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t fence = lease(rig, "one", SECOND_MS, "l/a=one");
    uv_sleep(300);
    int64_t renewed_ms = clock_now_ms();
    assert_int_equal(lease(rig, "one", SECOND_MS, "l/a=one"), fence);
    store_close(rig->store);
    open_store(rig);

    await_changes(rig, "l/", fence, "l/a=-<one");
    assert_true(clock_now_ms() - renewed_ms >= SECOND_MS);
    assert_true(lease(rig, "one", HOUR_MS, "l/a=one") > fence);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(reads_keys_and_prefixes_in_order),
        CASE(says_whether_a_page_is_the_last),
        CASE(a_failed_guard_changes_nothing),
        CASE(each_of_hundreds_of_guards_counts),
        CASE(each_change_of_a_commit_has_its_own_revision),
        CASE(the_largest_object_comes_back_whole),
        CASE(one_of_many_racing_commits_wins),
        CASE(a_watch_gives_each_change_with_what_it_replaced),
        CASE(a_long_history_comes_in_pages_without_a_gap),
        CASE(a_waiting_watch_ends_at_a_commit_or_at_closing),
        CASE(the_history_is_bounded_by_count_and_by_size),
        CASE(values_history_and_the_revision_outlast_closing),
        CASE(a_full_disk_is_reported_and_loses_nothing),
        CASE(a_lease_has_one_holder_and_renewing_is_no_change),
        CASE(a_lease_that_has_passed_on_fences_out_its_holder),
        CASE(a_lease_outlasts_closing_and_ends_only_after_its_last_renewal),
    };
    int failures = 0;
    etcd_server_start(&etcd);
    for (size_t i = 0; (driver = store_drivers[i]); i++)
        failures += cmocka_run_group_tests_name(driver->scheme, tests, NULL, NULL);
    etcd_server_stop(&etcd);
    return failures;
}
