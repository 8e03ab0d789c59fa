/* What the etcd driver does beyond the contract. tests/e2e/test_etcd.py has members that fail. */
#include "rig.h"

#include "base/random.h"
#include "etcd_server.h"
#include "store/etcd_txn.h"
#include "store/etcd_url.h"

static struct etcd_server etcd;

static int set_up(void **fixture)
{
    if (!etcd.folder)
        etcd_server_start(&etcd);
    *fixture = rig_new(etcd.endpoint);
    return 0;
}

static int stop_and_tear_down(void **fixture)
{
    etcd_server_stop(&etcd);
    return tear_down(fixture);
}

static const char *prefix_of(const struct rig *rig)
{
    return strrchr(rig->url, '/');
}

/* Takes body. */
static json_t *ask_etcd(const char *path, json_t *body)
{
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, body);
    json_decref(body);
    return etcd_server_post(&etcd, path, buffer_string(&text));
}

/* Returns etcd's revision. */
static int64_t put_directly(const char *prefix, const char *key, const char *value)
{
    json_t *pair = etcd_with(etcd_key(prefix, "", key), "value", etcd_bytes(slice_of(value)));
    AUTO_JSON json_t *reply = ask_etcd("/v3/kv/put", pair);
    return etcd_number_at(reply, "header.revision");
}

static bool etcd_still_has(int64_t revision)
{
    json_t *key = etcd_with(etcd_key("", "", ""), "revision", json_integer(revision / ETCD_STRIDE));
    AUTO_JSON json_t *reply = ask_etcd("/v3/kv/range", key);
    return json_at(reply, "header");
}

TEST(a_url_gives_endpoints_a_prefix_and_files)
{
    struct etcd_url url = {0};
    struct error err;
    assert_int_equal(etcd_url_parse("etcd://a:1", &url, &err), 0);
    assert_string_equal(url.prefix, "/kaon");
    assert_false(url.tls);
    etcd_url_release(&url);

    assert_int_equal(etcd_url_parse("etcd://a:1,[::1]:2/x/y/?ca=/my%20ca", &url, &err), 0);
    assert_int_equal(url.endpoint_count, 2);
    assert_string_equal(url.endpoints[1], "[::1]:2");
    assert_string_equal(url.prefix, "/x/y");
    assert_string_equal(url.ca, "/my ca");
    assert_true(url.tls);
    etcd_url_release(&url);
}

TEST(a_bad_url_is_refused_with_its_fault)
{
    static const char *const cases[][2] = {
        {"etcd", "must begin with"},
        {"etcd://", "HOST:PORT"},
        {"etcds://a:1,b", "\"b\" must be HOST:PORT"},
        {"etcd://a:70000", "HOST:PORT"},
        {"etcd://me:word@a:1", "no user or password"},
        {"etcd://a:1/x y", "prefix"},
        {"etcd://a:1?cacert=x", "not \"cacert\""},
        {"etcd://a:1?cert=x", "both cert and key"},
        {"etcd://a:1?ca=", "must name one file"},
        {"etcd://a:1?ca=/nowhere/ca.crt", "/nowhere/ca.crt"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct store *store;
        struct error err;
        assert_true(store_open(NULL, &(struct store_options){cases[i][0]}, &store, &err) < 0);
        assert_contains(err.message, cases[i][1]);
    }
}

static void the_released_format_is_read_and_others_are_refused(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t revision = put_directly(prefix_of(rig), "data/a", "000002=value");
    AUTO_ANSWER struct answer read = read_range(rig, (struct store_range){"a"});
    assert_page(&read.result.page, "a=value");
    assert_int_equal(read.result.page.entries[0].revision, revision * 1000000 - 2);

    put_directly(prefix_of(rig), "data/b", "by hand");
    AUTO_ANSWER struct answer refused = {0};
    store_read(rig->store, &(struct store_range){"b"}, note, &refused);
    assert_int_equal(await(rig, &refused), -EPROTO);
    assert_contains(refused.result.error.message, "/data/b");
}

static void too_large_a_commit_names_the_setting(void **fixture)
{
    struct rig *rig = *fixture;
    AUTO_FREE char *noise = random_hex(3 * MIB / 2);
    struct store_change one = {STORE_PUT, "a", slice_of(noise)};
    struct answer answer = {0};
    store_commit(rig->store, &(struct store_commit){NULL, 0, &one, 1}, note, &answer);
    assert_int_equal(await(rig, &answer), -EFBIG);
    assert_contains(answer.result.error.message, "--max-request-bytes");
}

static bool cover_holds(struct rig *rig, const struct store_commit *whole, int64_t since)
{
    json_t *compares = json_array();
    etcd_txn_cover(compares, prefix_of(rig), whole, since / ETCD_STRIDE);
    AUTO_JSON json_t *reply = ask_etcd("/v3/kv/txn", json_pack("{so}", "compare", compares));
    assert_non_null(json_at(reply, "header"));
    return json_bool_at(reply, "succeeded", false);
}

/* This is what stands between checking many guards and committing. */
static void a_cover_fails_for_any_guarded_key_but_not_for_distant_ones(void **fixture)
{
    struct rig *rig = *fixture;
    put_numbered(rig, 200);
    AUTO_ANSWER struct answer all = read_range(rig, (struct store_range){"n/", true});
    struct store_guard guards[203] = {{"z/", true}, {"z/inner"}, {"absent"}};
    for (size_t i = 0; i < 200; i++)
        guards[i + 3].key = all.result.page.entries[i].key;
    struct store_commit whole = {guards, ARRAY_LEN(guards)};

    static const struct store_change upsets[] = {
        {STORE_PUT, "n/00000"}, {STORE_PUT, "n/00199"}, {STORE_DELETE, "n/00077"},
        {STORE_PUT, "absent"},  {STORE_PUT, "z/last"},
    };
    for (size_t i = 0; i < ARRAY_LEN(upsets); i++) {
        int64_t since = put(rig, "m", "");
        put(rig, "other", "");
        assert_true(cover_holds(rig, &whole, since));
        change(rig, upsets[i].action, upsets[i].key, "");
        assert_false(cover_holds(rig, &whole, since));
    }
}

static void two_stores_see_each_other_and_not_their_neighbours(void **fixture)
{
    struct rig *rig = *fixture;
    struct store *first = rig->store;
    int64_t start = put(rig, "a", "1");
    put_directly(prefix_of(rig), "else/data/a", "000000=nested");
    put_directly("/registry", "pods", "");

    open_store(rig);
    struct store *second = rig->store;
    int64_t written = put(rig, "a", "2");
    rig->store = first;

    assert_int_equal(try_watch(rig, written), 0);
    await_changes(rig, "", start, "a=2<1");
    assert_range(rig, (struct store_range){"", true}, "a=2");
    store_close(second);
}

/* Returns a revision that has left the window. */
static int64_t outgrow_the_history(struct rig *rig)
{
    shorten_history(rig);
    int64_t old = put(rig, "a", "");
    assert_int_equal(try_watch(rig, old), 0);
    put_numbered(rig, SHORT_HISTORY_CHANGES);
    put_numbered(rig, SHORT_HISTORY_CHANGES);
    assert_int_equal(try_watch(rig, put(rig, "b", "")), 0); /* The window has caught up. */
    return old;
}

/* A revision from the future has the store probe etcd at once, and then do its chores. */
static void hasten_chores(struct rig *rig)
{
    assert_int_equal(try_watch(rig, INT64_MAX), -ERANGE);
}

static void an_etcd_of_its_own_is_compacted(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t old = outgrow_the_history(rig);
    for (int64_t deadline_ms = clock_now_ms() + 20 * SECOND_MS; etcd_still_has(old);) {
        assert_true(clock_now_ms() < deadline_ms);
        hasten_chores(rig);
    }
}

static void a_shared_etcd_is_left_to_its_operator(void **fixture)
{
    struct rig *rig = *fixture;
    put_directly("/registry", "pods", "");
    int64_t old = outgrow_the_history(rig);
    for (int i = 0; i < 10; i++)
        hasten_chores(rig);
    assert_int_equal(try_watch(rig, old), -ERANGE);
    assert_true(etcd_still_has(old));
}

static void after_an_operators_compaction_a_new_list_can_be_followed(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t old = put(rig, "a", "1");
    put(rig, "a", "2");
    store_close(rig->store);
    put_directly("/registry", "pods", "");
    json_int_t latest = put_directly("/registry", "pods", "");
    json_decref(ask_etcd("/v3/kv/compaction", json_pack("{sI}", "revision", latest)));
    open_store(rig);

    assert_int_equal(try_watch(rig, old), -ERANGE);
    AUTO_ANSWER struct answer list = read_range(rig, (struct store_range){"", true});
    put(rig, "a", "3");
    await_changes(rig, "", list.result.page.revision, "a=3<2");
}

/* As when a lease ends, which is a deletion and nothing else. */
static void a_deletion_that_was_compacted_away_is_not_passed_over(void **fixture)
{
    struct rig *rig = *fixture;
    int64_t old = put(rig, "a", "1");
    store_close(rig->store);
    AUTO_JSON json_t *reply = ask_etcd("/v3/kv/deleterange", etcd_data(prefix_of(rig), "a", false));
    json_int_t deleted = etcd_number_at(reply, "header.revision");
    json_decref(
        ask_etcd("/v3/kv/compaction", json_pack("{sI sb}", "revision", deleted, "physical", true)));
    open_store(rig);

    put(rig, "b", "1");
    assert_int_equal(try_watch(rig, old), -ERANGE);
}

static void an_outage_fails_calls_and_lost_data_ends_watches(void **fixture)
{
    struct rig *rig = *fixture;
    put(rig, "a", "1");
    struct answer waiting = {0}, failed = {0};
    store_watch(rig->store, &(struct store_watch){"", put(rig, "a", "2"), true}, note, &waiting);
    etcd_server_stop(&etcd);

    store_read(rig->store, &(struct store_range){"a"}, note, &failed);
    assert_int_equal(await(rig, &failed), -EHOSTDOWN);
    assert_contains(failed.result.error.message, etcd.endpoint);
    assert_contains(failed.result.error.message, "Connection refused");
    assert_false(waiting.done);

    etcd_server_start(&etcd);
    assert_int_equal(await(rig, &waiting), -ERANGE);
    AUTO_ANSWER struct answer list = read_range(rig, (struct store_range){"", true});
    put(rig, "b", "1");
    await_changes(rig, "", list.result.page.revision, "b=1");
}

/* Cases share a server, until one leaves it unfit for the next. */
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define LAST_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, stop_and_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_gives_endpoints_a_prefix_and_files),
        cmocka_unit_test(a_bad_url_is_refused_with_its_fault),
        LAST_CASE(an_etcd_of_its_own_is_compacted),
        CASE(the_released_format_is_read_and_others_are_refused),
        CASE(too_large_a_commit_names_the_setting),
        CASE(a_cover_fails_for_any_guarded_key_but_not_for_distant_ones),
        CASE(two_stores_see_each_other_and_not_their_neighbours),
        CASE(a_shared_etcd_is_left_to_its_operator),
        LAST_CASE(after_an_operators_compaction_a_new_list_can_be_followed),
        CASE(a_deletion_that_was_compacted_away_is_not_passed_over),
        LAST_CASE(an_outage_fails_calls_and_lost_data_ends_watches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
