#include "builder/lines.h"

#include "base/alloc.h"
#include "base/text.h"
#include "unit.h"

static const struct secrecy no_secrets;

static void join(struct slice line, void *arg)
{
    buffer_append(arg, line);
}

static void list(struct slice line, void *arg)
{
    assert_true(line.length <= LINES_LONGEST && text_is_utf8(line));
    buffer_printf(arg, "[%.*s]", SLICE_ARGS(line));
}

TEST(a_value_is_masked_wherever_the_writes_and_the_cuts_fall)
{
    CLEANUP(secrecy_release) struct secrecy secrecy = {0};
    secrecy_add_secret(&secrecy, "", "A", SLICE("abab-secret"));
    secrecy_add_secret(&secrecy, "", "B", SLICE("secret-too"));
    struct slice text = SLICE("x ababab-secret-too y secre z abab-secret\nabab");

    for (size_t size = 1; size <= text.length; size++) {
        AUTO_BUFFER struct buffer out = {0};
        struct lines lines = {&secrecy, join, &out};
        for (struct slice rest = text; rest.length; rest = slice_skip(rest, size)) {
            lines_feed(&lines, (struct slice){rest.data, MIN(size, rest.length)});
            lines_cut(&lines);
        }
        lines_finish(&lines);
        assert_string_equal(buffer_string(&out), "x ab*** y secre z ***abab");
    }
}

TEST(lines_read_as_on_a_terminal)
{
    AUTO_BUFFER struct buffer out = {0};
    struct lines lines = {&no_secrets, list, &out};
    lines_feed(&lines, SLICE("a\r\n\n1%\r99%\rdone\nwaiting"));
    lines_cut(&lines);
    lines_feed(&lines, SLICE("\nlast"));
    lines_finish(&lines);
    assert_string_equal(buffer_string(&out), "[a][][done][waiting][last]");
}

TEST(a_long_line_is_split_between_characters)
{
    AUTO_BUFFER struct buffer text = {0};
    while (text.length < 3 * LINES_LONGEST)
        buffer_append(&text, SLICE("€"));
    buffer_append_byte(&text, '\n');

    AUTO_BUFFER struct buffer out = {0};
    struct lines lines = {&no_secrets, list, &out};
    for (struct slice rest = buffer_slice(&text); rest.length; rest = slice_skip(rest, 1000))
        lines_feed(&lines, (struct slice){rest.data, MIN(rest.length, (size_t)1000)});
    lines_finish(&lines);
    assert_true(out.length > text.length);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_masked_wherever_the_writes_and_the_cuts_fall),
        cmocka_unit_test(lines_read_as_on_a_terminal),
        cmocka_unit_test(a_long_line_is_split_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
