#include "trace/context.h"

#include "unit.h"

#define TRACE "0123456789abcdef0123456789abcdef"
#define SPAN "00000000000000a1"

static void assert_written_as(const char *given, const char *expected)
{
    struct trace_context context;
    assert_true(trace_context_parse(slice_of(given), &context));
    AUTO_BUFFER struct buffer lines = {0};
    trace_context_append(&lines, &context);
    AUTO_FREE char *line = xasprintf("traceparent: %s\r\n", expected);
    assert_string_equal(buffer_string(&lines), line);
    assert_string_equal(trace_context_id(&context).text, TRACE);
}

TEST(test_known_flags_are_kept_and_later_versions_read)
{
    assert_written_as("00-" TRACE "-" SPAN "-00", "00-" TRACE "-" SPAN "-00");
    assert_written_as(" 00-" TRACE "-" SPAN "-01\t", "00-" TRACE "-" SPAN "-01");
    assert_written_as("00-" TRACE "-" SPAN "-ff", "00-" TRACE "-" SPAN "-03");
    assert_written_as("cc-" TRACE "-" SPAN "-01-more", "00-" TRACE "-" SPAN "-01");
}

TEST(test_what_the_standard_forbids_is_refused)
{
    static const char *const texts[] = {
        "",
        "00-" TRACE "-" SPAN,
        "00-" TRACE "-" SPAN "-1",
        "00-" TRACE "-" SPAN "-01-",
        "00-" TRACE "-" SPAN "-0g",
        "cc-" TRACE "-" SPAN "-01.more",
        "ff-" TRACE "-" SPAN "-01",
        "00-" TRACE "0-" SPAN "-01",
        "00-" TRACE "-00000000000000A1-01",
        "00-" TRACE "-0000000000000000-01",
        "00-00000000000000000000000000000000-" SPAN "-01",
    };
    struct trace_context context;
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        if (trace_context_parse(slice_of(texts[i]), &context))
            fail_msg("took \"%s\"", texts[i]);
    assert_false(trace_context_parse((struct slice){0}, &context));
}

TEST(test_only_its_own_lines_are_changed)
{
    struct trace_context context;
    assert_true(trace_context_parse(SLICE("00-" TRACE "-" SPAN "-01"), &context));
    AUTO_BUFFER struct buffer lines = {0};
    buffer_append(&lines, SLICE("traceparent: 1\r\ntraceparents: 2\r\ntracestate: a=b\r\n"
                                "traceparent: 3\r\nx: traceparent: 4\r\n"));

    trace_context_replace(&lines, &context);
    assert_string_equal(buffer_string(&lines),
                        "traceparents: 2\r\ntracestate: a=b\r\nx: traceparent: 4\r\n"
                        "traceparent: 00-" TRACE "-" SPAN "-01\r\n");
    trace_context_strip(&lines);
    assert_string_equal(buffer_string(&lines), "traceparents: 2\r\nx: traceparent: 4\r\n");
}

TEST(test_draws_follow_the_ratio)
{
    int never = 0, tenth = 0, always = 0;
    for (int i = 0; i < 100000; i++) {
        never += trace_context_draw(0, 1000000);
        tenth += trace_context_draw(100000, 1000000);
        always += trace_context_draw(1000000, 1000000);
    }
    assert_int_equal(never, 0);
    assert_in_range(tenth, 9000, 11000); /* ten standard deviations */
    assert_int_equal(always, 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_known_flags_are_kept_and_later_versions_read),
        cmocka_unit_test(test_what_the_standard_forbids_is_refused),
        cmocka_unit_test(test_only_its_own_lines_are_changed),
        cmocka_unit_test(test_draws_follow_the_ratio),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
