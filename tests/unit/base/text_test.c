#include "base/text.h"

#include "unit.h"

static void assert_becomes(void (*append)(struct buffer *, struct slice), struct slice input,
                           const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};
    append(&out, input);
    assert_string_equal(buffer_string(&out), expected);
}

TEST(test_only_invalid_utf8_is_replaced)
{
    assert_becomes(text_append_utf8, SLICE("é€😀"), "é€😀");
    assert_becomes(text_append_utf8, SLICE("a\0\xff"), "a\uFFFD\uFFFD");
    assert_becomes(text_append_utf8, SLICE("\xc0\xaf"), "\uFFFD\uFFFD");           /* overlong */
    assert_becomes(text_append_utf8, SLICE("\xed\xa0\x80"), "\uFFFD\uFFFD\uFFFD"); /* a surrogate */
    assert_becomes(text_append_utf8, SLICE("\xe2\x82"), "\uFFFD\uFFFD");           /* cut short */
}

TEST(test_no_control_character_reaches_a_terminal)
{
    assert_becomes(text_append_printable, SLICE("\x1b[2J\r\xc2\x9b\té\n"),
                   "\\x1b[2J\\x0d\\x9b\té\n");
}

TEST(test_nor_does_what_reorders_text_or_is_not_text)
{
    assert_becomes(text_append_printable, SLICE("a\xe2\x80\xae b\xe2\x80\xac \xff\xe2\x80"),
                   "a\\u202e b\\u202c \\xff\\xe2\\x80");
    assert_becomes(text_append_printable, SLICE("שלום 日本 👩\u200d💻 – …"),
                   "שלום 日本 👩\u200d💻 – …");
}

TEST(test_a_copy_ends_between_characters)
{
    char copy[5];
    text_copy(copy, sizeof copy, "ab€");
    assert_string_equal(copy, "ab");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_invalid_utf8_is_replaced),
        cmocka_unit_test(test_no_control_character_reaches_a_terminal),
        cmocka_unit_test(test_nor_does_what_reorders_text_or_is_not_text),
        cmocka_unit_test(test_a_copy_ends_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
