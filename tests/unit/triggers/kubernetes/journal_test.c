#include "unit.h"

#include "base/clock.h"
#include "triggers/kubernetes/journal.h"

#define AUTO_JOURNAL CLEANUP(journal_release)

static char heard[256];

static void hear(enum tracker_change change, json_t *object, void *arg)
{
    (void)arg;
    size_t length = strlen(heard);
    snprintf(heard + length, sizeof heard - length, "%c%s", "+~-"[change],
             json_text_at(object, "metadata.uid", ""));
}

static void assert_heard(const char *expected)
{
    assert_string_equal(heard, expected);
    heard[0] = '\0';
}

/* "a1@7" is the object named a, with the uid a1, at version 7. It was made in the minute 1. */
static json_t *object_of(struct slice word)
{
    struct slice uid = slice_split(&word, '@');
    int64_t made_ms = (uid.data[1] - '0') * MINUTE_MS;
    return json_pack("{s{ss# so so ss}}", "metadata", "name", uid.data, 1, "uid", json_text(uid),
                     "resourceVersion", json_text(word), "creationTimestamp",
                     timestamp_of(made_ms).text);
}

static void begin_list(struct journal *journal, const char *objects)
{
    journal_begin_list(journal, 9 * MINUTE_MS);
    for (struct slice rest = slice_of(objects); rest.length;) {
        AUTO_JSON json_t *object = object_of(slice_split(&rest, ' '));
        journal_take_item(journal, object);
    }
}

static enum journal_list list(struct journal *journal, const char *objects, const char *version)
{
    begin_list(journal, objects);
    return journal_end_list(journal, version);
}

static struct journal restarted_at(const char *version)
{
    return (struct journal){.announces_existing = true,
                            .version = xstrdup(version),
                            .seen_at_ms = 5 * MINUTE_MS,
                            .announce = hear};
}

TEST(a_gap_is_bridged_by_comparing)
{
    AUTO_JOURNAL struct journal journal = {.announce = hear};
    assert_int_equal(list(&journal, "a1@1 b1@2 c1@3 d1@4", "5"), JOURNAL_BEGAN);
    assert_heard("");
    assert_int_equal(list(&journal, "a1@1 b1@6 c2@8 e1@9", "10"), JOURNAL_BRIDGED);
    assert_heard("~b1-c1+c2+e1-d1");
    assert_string_equal(journal.version, "10");
}

TEST(a_list_that_begins_again_repeats_nothing)
{
    AUTO_JOURNAL struct journal journal = {.announces_existing = true, .announce = hear};
    begin_list(&journal, "a1@1 b1@2");
    assert_null(journal.version);
    assert_int_equal(list(&journal, "a1@1 c1@3", "5"), JOURNAL_BEGAN);
    assert_heard("+a1+b1+c1-b1");
}

TEST(a_restart_leaves_the_changes_to_the_watch)
{
    AUTO_JOURNAL struct journal journal = restarted_at("10");
    assert_int_equal(list(&journal, "a7@13", "20"), JOURNAL_RESUMED);
    assert_string_equal(journal.version, "10");

    AUTO_JSON json_t *predecessor = object_of(SLICE("a1@11"));
    journal_take_change(&journal, TRACKER_MODIFIED, predecessor);
    assert_heard("~a1");
    assert_string_equal(journal.version, "11");
}

TEST(a_gap_at_a_restart_goes_by_versions)
{
    AUTO_JOURNAL struct journal journal = restarted_at("10");
    list(&journal, "a1@9 b1@12 c7@13", "20");
    assert_int_equal(list(&journal, "a1@9 b1@12 c7@13", "20"), JOURNAL_HALF_BRIDGED);
    assert_heard("~b1+c7");
    assert_int_equal(list(&journal, "a1@9 b1@12", "30"), JOURNAL_BRIDGED);
    assert_heard("-c7");
}

TEST(a_position_from_the_future_is_given_up)
{
    AUTO_JOURNAL struct journal journal = restarted_at("1000");
    assert_int_equal(list(&journal, "a1@9", "20"), JOURNAL_SET_BACK);
    assert_string_equal(journal.version, "20");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gap_is_bridged_by_comparing),
        cmocka_unit_test(a_list_that_begins_again_repeats_nothing),
        cmocka_unit_test(a_restart_leaves_the_changes_to_the_watch),
        cmocka_unit_test(a_gap_at_a_restart_goes_by_versions),
        cmocka_unit_test(a_position_from_the_future_is_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
