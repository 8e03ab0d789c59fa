#include "controller/cache.h"
#include "unit.h"

/* The copy is an object, by key. Each value is a list of one number. */
static void clear(void *copy)
{
    json_object_clear(copy);
}

static void take(const char *key, json_t *value, bool is_deleted, void *copy)
{
    if (is_deleted)
        json_object_del(copy, key);
    else
        json_object_set(copy, key, value);
}

static const struct cache_events events = {clear, take};

#define PUT(key, at)                \
    {                               \
        key, at, SLICE("[" #at "]") \
    }
#define DELETE(key, at)                   \
    {                                     \
        key, at, .previous = SLICE("[0]") \
    }
#define PAGE(at, ...)                                          \
    (&(struct store_page){(struct store_entry[]){__VA_ARGS__}, \
                          ARRAY_LEN(((struct store_entry[]){__VA_ARGS__})), at})

static void reply(struct cache *cache, const char *key, bool is_deleted, int revision)
{
    AUTO_JSON json_t *value = json_pack("[i]", revision);
    cache_take_write(cache, key, value, is_deleted, revision);
}

/* 0 if it is absent. */
static json_int_t value_of(const json_t *copy, const char *key)
{
    return json_integer_value(json_array_get(json_object_get(copy, key), 0));
}

TEST(a_late_reply_undoes_nothing_newer)
{
    AUTO_JSON json_t *copy = json_object();
    struct cache cache = {&events, copy};
    cache_take_changes(&cache,
                       PAGE(4, PUT("tally", 1), PUT("tally", 2), PUT("ci", 3), DELETE("ci", 4)));
    reply(&cache, "tally", false, 1);
    reply(&cache, "ci", false, 3);
    assert_int_equal(value_of(copy, "tally"), 2);
    assert_int_equal(value_of(copy, "ci"), 0);

    cache_take_changes(&cache, PAGE(5, PUT("ci", 5)));
    reply(&cache, "ci", true, 4);
    assert_int_equal(value_of(copy, "ci"), 5);
}

TEST(an_early_reply_stands_until_the_watch_has_passed_it)
{
    AUTO_JSON json_t *copy = json_object();
    struct cache cache = {&events, copy};
    reply(&cache, "tally", false, 4);
    reply(&cache, "tally", false, 3);
    reply(&cache, "ci", true, 5);
    cache_take_changes(&cache, PAGE(3, PUT("ci", 1), PUT("other", 2), PUT("tally", 3)));
    assert_int_equal(value_of(copy, "tally"), 4);
    assert_int_equal(value_of(copy, "ci"), 0);
    assert_int_equal(value_of(copy, "other"), 2);

    cache_take_changes(&cache,
                       PAGE(7, PUT("tally", 4), DELETE("ci", 5), PUT("tally", 6), PUT("ci", 7)));
    assert_int_equal(value_of(copy, "tally"), 6);
    assert_int_equal(value_of(copy, "ci"), 7);
    assert_int_equal(map_size(&cache.ahead), 0);
}

TEST(a_list_keeps_only_the_writes_that_came_after_it)
{
    AUTO_JSON json_t *copy = json_object();
    struct cache cache = {&events, copy};
    cache_expect_list(&cache);
    reply(&cache, "gone since", false, 3);
    reply(&cache, "new", false, 5);
    reply(&cache, "ci", true, 6);
    cache_take_list(&cache, PAGE(4, PUT("ci", 1), PUT("other", 2)));
    assert_int_equal(json_object_size(copy), 2);
    assert_int_equal(value_of(copy, "new"), 5);
    assert_int_equal(value_of(copy, "other"), 2);

    /* The store has gone back to a snapshot. */
    cache_expect_list(&cache);
    cache_take_list(&cache, PAGE(1, PUT("ci", 1)));
    assert_int_equal(json_object_size(copy), 1);
    assert_int_equal(value_of(copy, "ci"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_reply_undoes_nothing_newer),
        cmocka_unit_test(an_early_reply_stands_until_the_watch_has_passed_it),
        cmocka_unit_test(a_list_keeps_only_the_writes_that_came_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
