/* What store.h promises, tried on every driver. */
#include "unit.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "store/driver.h"

enum { HISTORY_CHANGES = 2000 };
#define HISTORY_BYTES (4 * MIB)

static const struct store_driver *driver;

struct rig {
    uv_loop_t loop;
    char *folder, *url;
    struct store *store;
};

struct answer {
    bool done;
    struct store_result result;
};

static void release_answer(struct answer *answer)
{
    store_page_release(&answer->result.page);
}
#define AUTO_ANSWER CLEANUP(release_answer)

static void note(struct store_result *result, void *arg)
{
    struct answer *answer = arg;
    assert_false(answer->done);
    *answer = (struct answer){true, *result};
    result->page = (struct store_page){0};
}

static int await(struct rig *rig, struct answer *answer)
{
    while (!answer->done)
        uv_run(&rig->loop, UV_RUN_ONCE);
    return answer->result.code;
}

static void open_store(struct rig *rig)
{
    struct store_options options = {rig->url, HISTORY_CHANGES, HISTORY_BYTES};
    struct error err;
    if (store_open(&rig->loop, &options, &rig->store, &err) < 0)
        fail_msg("%s", err.message);
}

static int set_up(void **fixture)
{
    struct rig *rig = xcalloc(1, sizeof *rig);
    uv_loop_init(&rig->loop);
    rig->folder = xasprintf("%s/kaon-store-XXXXXX", fs_temporary_folder());
    assert_non_null(mkdtemp(rig->folder));
    rig->url = xasprintf("%s:%s/store", driver->scheme, rig->folder);
    open_store(rig);
    *fixture = rig;
    return 0;
}

static int tear_down(void **fixture)
{
    AUTO_FREE struct rig *rig = *fixture;
    struct error err;
    store_close(rig->store);
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    int r = fs_remove_tree(AT_FDCWD, rig->folder, &err);
    free(rig->folder);
    free(rig->url);
    return r < 0 ? r : uv_loop_close(&rig->loop);
}

/* The revision, or a negative errno. */
static int64_t commit(struct rig *rig, const struct store_commit *whole)
{
    struct answer answer = {0};
    store_commit(rig->store, whole, note, &answer);
    assert_false(answer.done);
    return await(rig, &answer) < 0 ? answer.result.code : answer.result.page.revision;
}

static int64_t change(struct rig *rig, enum store_action action, const char *key, const char *value)
{
    struct store_change one = {action, key, slice_of(value)};
    return commit(rig, &(struct store_commit){.changes = &one, .change_count = 1});
}

static int64_t put(struct rig *rig, const char *key, const char *value)
{
    return change(rig, STORE_PUT, key, value);
}

static int64_t put_if(struct rig *rig, struct store_guard guard)
{
    struct store_change changes[] = {{STORE_PUT, "x/1", SLICE("1")},
                                     {STORE_PUT, "x/2", SLICE("2")}};
    return commit(rig, &(struct store_commit){&guard, 1, changes, 2});
}

static void put_numbered(struct rig *rig, size_t count)
{
    AUTO_FREE struct store_change *changes = xcalloc(count, sizeof *changes);
    for (size_t i = 0; i < count; i++)
        changes[i] = (struct store_change){STORE_PUT, xasprintf("n/%05zu", i), SLICE("")};
    assert_true(commit(rig, &(struct store_commit){.changes = changes, .change_count = count}) > 0);
    for (size_t i = 0; i < count; i++)
        free((char *)changes[i].key);
}

static char *filler(size_t size)
{
    return memset(xcalloc(size + 1, 1), 'x', size);
}

/* Each entry as "KEY=VALUE", with "<PREVIOUS" where there is one and "-" for no value. */
static void assert_page(const struct store_page *page, const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < page->count; i++) {
        const struct store_entry *entry = &page->entries[i];
        struct slice value = entry->value.data ? entry->value : SLICE("-");
        buffer_printf(&text, "%s%s=%.*s", i ? " " : "", entry->key, SLICE_ARGS(value));
        if (entry->previous.data)
            buffer_printf(&text, "<%.*s", SLICE_ARGS(entry->previous));
    }
    assert_string_equal(buffer_string(&text), expected);
}

static struct answer read_range(struct rig *rig, struct store_range range)
{
    struct answer answer = {0};
    store_read(rig->store, &range, note, &answer);
    assert_int_equal(await(rig, &answer), 0);
    return answer;
}

static void assert_range(struct rig *rig, struct store_range range, const char *expected)
{
    AUTO_ANSWER struct answer answer = read_range(rig, range);
    assert_page(&answer.result.page, expected);
}

static struct answer changes_after(struct rig *rig, const char *prefix, int64_t after)
{
    struct answer answer = {0};
    store_watch(rig->store, &(struct store_watch){prefix, after}, note, &answer);
    await(rig, &answer);
    return answer;
}

static int try_watch(struct rig *rig, int64_t after)
{
    AUTO_ANSWER struct answer answer = changes_after(rig, "", after);
    return answer.result.code;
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

    AUTO_FREE char *large = filler(MIB);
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
    put_numbered(rig, 1500);

    size_t seen = 0;
    for (bool more = true; more;) {
        AUTO_ANSWER struct answer answer = changes_after(rig, "n/", after);
        for (size_t i = 0; i < answer.result.page.count; i++)
            assert_int_equal(strtoul(answer.result.page.entries[i].key + 2, NULL, 10), seen++);
        after = answer.result.page.revision;
        more = answer.result.page.more;
    }
    assert_int_equal(seen, 1500);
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
    int64_t first = put(rig, "kept", "1");
    int64_t second = put(rig, "kept", "2");
    put_numbered(rig, HISTORY_CHANGES);
    assert_int_equal(try_watch(rig, first), -ERANGE);
    assert_int_equal(try_watch(rig, second), 0);

    AUTO_FREE char *large = filler(MIB);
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

/* A limit on the size of files stands in for the disk. */
static void a_full_disk_is_reported_and_loses_nothing(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t before = put(rig, "a", "1");
    AUTO_FREE char *large = filler(2 * MIB);

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, usual.rlim_max});
    int64_t refused = put(rig, "a", large);
    setrlimit(RLIMIT_FSIZE, &usual);

    assert_int_equal(refused, -ENOSPC);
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

static void await_changes(struct rig *rig, const char *prefix, int64_t after, const char *expected)
{
    for (bool seen = false; !seen;) {
        AUTO_ANSWER struct answer answer = {0};
        store_watch(rig->store, &(struct store_watch){prefix, after, true}, note, &answer);
        assert_int_equal(await(rig, &answer), 0);
        after = answer.result.page.revision;
        seen = answer.result.page.count > 0;
        if (seen)
            assert_page(&answer.result.page, expected);
    }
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
    for (size_t i = 0; (driver = store_drivers[i]); i++)
        failures += cmocka_run_group_tests_name(driver->scheme, tests, NULL, NULL);
    return failures;
}
