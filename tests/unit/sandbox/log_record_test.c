#include "sandbox/log_record.h"

#include "unit.h"

TEST(a_records_text_may_hold_tabs)
{
    struct log_record record;
    assert_true(log_record_parse(SLICE("17\t2\tstdout\tabc\tone\ttwo"), &record));
    assert_int_equal(record.time_ms, 17);
    assert_int_equal(record.instance, 2);
    assert_string_equal(record.stream, "stdout");
    assert_true(slice_equal(record.request, SLICE("abc")));
    assert_true(slice_equal(record.text, SLICE("one\ttwo")));
}

TEST(anything_else_is_no_record)
{
    static const char *const lines[] = {"", "half a line", "17\t-1\tstdout\t\tx", "17\t2\tlp\t\tx",
                                        "17\t2\tstdout\t0123456789abcdef0123456789abcdef0\tx"};
    struct log_record record;
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        assert_false(log_record_parse(slice_of(lines[i]), &record));
}

TEST(last_words_are_the_last_few_lines_of_stderr)
{
    AUTO_BUFFER struct buffer words = {0};
    for (int i = 0; i < 1000; i++)
        log_record_keep_words(&(struct log_record){.stream = "stderr", .text = SLICE("on")},
                              &words);
    log_record_keep_words(&(struct log_record){.stream = "stderr", .text = SLICE("end")}, &words);
    log_record_keep_words(&(struct log_record){.stream = "stdout", .text = SLICE("no")}, &words);

    assert_in_range(words.length, 500, 600);
    assert_int_equal(words.data[0], '\n');
    assert_string_equal(buffer_string(&words) + words.length - strlen("\non\nend"), "\non\nend");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_records_text_may_hold_tabs),
        cmocka_unit_test(anything_else_is_no_record),
        cmocka_unit_test(last_words_are_the_last_few_lines_of_stderr),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
