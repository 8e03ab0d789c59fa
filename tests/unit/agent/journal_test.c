#include "agent/journal.h"

#include "unit.h"

#define TAG(id) "\x1e" id "\x1f"

/* Every way of dividing the input between two reads must give the same records. */
static void assert_records(const char *input, const char *expected)
{
    for (size_t split = 0; split <= strlen(input); split++) {
        struct journal journal = {.now = 5};
        struct journal_source source = {.instance = 2, .stream = "stdout"};
        journal_feed(&journal, &source, (struct slice){input, split});
        journal_feed(&journal, &source, slice_of(input + split));
        journal_cut(&journal, &source);
        assert_string_equal(buffer_string(&journal.records), expected);
        buffer_release(&journal.records);
        buffer_release(&source.line);
    }
}

TEST(test_each_line_is_a_record)
{
    assert_records("one\r\n\ntwo", "5\t2\tstdout\t\tone\n5\t2\tstdout\t\t\n5\t2\tstdout\t\ttwo\n");
}

TEST(test_a_tag_holds_to_the_end_of_its_line)
{
    assert_records(TAG("a1") "one" TAG("a1") " more\ntwo\n",
                   "5\t2\tstdout\ta1\tone more\n5\t2\tstdout\t\ttwo\n");
}

TEST(test_another_tag_starts_another_record)
{
    assert_records(TAG("a") "one" TAG("b") "two\n", "5\t2\tstdout\ta\tone\n5\t2\tstdout\tb\ttwo\n");
}

TEST(test_what_only_looks_like_a_tag_is_text)
{
    assert_records("\x1eno tag\n", "5\t2\tstdout\t\t\x1eno tag\n");
}

TEST(test_a_long_line_is_split_between_characters)
{
    struct journal journal = {0};
    struct journal_source source = {.stream = "stdout"};
    for (int i = 0; i < JOURNAL_LONGEST_LINE; i++)
        journal_feed(&journal, &source, SLICE("€"));
    journal_feed(&journal, &source, SLICE("\n"));

    size_t total = 0;
    for (struct slice rest = buffer_slice(&journal.records); rest.length;) {
        size_t length = slice_split(&rest, '\n').length - strlen("0\t0\tstdout\t\t");
        assert_true(length <= JOURNAL_LONGEST_LINE && length % strlen("€") == 0);
        total += length;
    }
    assert_int_equal(total, JOURNAL_LONGEST_LINE * strlen("€"));
    buffer_release(&journal.records);
    buffer_release(&source.line);
}

TEST(test_lines_that_find_no_room_are_counted)
{
    struct journal journal = {0};
    struct journal_source source = {.stream = "stdout"};
    while (!journal_is_full(&journal))
        journal_feed(&journal, &source, SLICE("kept\n"));
    size_t full = journal.records.length;
    journal_feed(&journal, &source, SLICE("a\nb\nc\n"));
    assert_int_equal(journal.records.length, full);

    buffer_consume(&journal.records, full);
    journal_feed(&journal, &source, SLICE("d\n"));
    assert_contains(buffer_string(&journal.records), "platform\t\t3 log lines were dropped");
    assert_contains(buffer_string(&journal.records), "stdout\t\td\n");
    buffer_release(&journal.records);
    buffer_release(&source.line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_line_is_a_record),
        cmocka_unit_test(test_a_tag_holds_to_the_end_of_its_line),
        cmocka_unit_test(test_another_tag_starts_another_record),
        cmocka_unit_test(test_what_only_looks_like_a_tag_is_text),
        cmocka_unit_test(test_a_long_line_is_split_between_characters),
        cmocka_unit_test(test_lines_that_find_no_room_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
