#include "unit.h"

#include "base/json.h"

TEST(a_value_is_written_as_jansson_would_write_it)
{
    char every_byte[128];
    for (size_t i = 0; i < sizeof every_byte; i++)
        every_byte[i] = (char)i;
    AUTO_JSON json_t *value = json_pack("{ss% s[i i I f b n] s{} s[[]] ss}", "all", every_byte,
                                        sizeof every_byte, "a\"\n", 0, -7, (json_int_t)INT64_MAX,
                                        0.25, true, "", "lists", "é", "関数\U0001F600");

    AUTO_BUFFER struct buffer ours = {0};
    json_append(&ours, value);
    AUTO_FREE char *theirs = json_dumps(value, JSON_COMPACT);
    assert_string_equal(buffer_string(&ours), theirs);
}

TEST(what_go_can_write_is_read_leniently)
{
    struct slice text = SLICE("{\"a\\u0000\": 100000000000000000000, \"b\": \"\\\\u0000\"}");
    AUTO_JSON json_t *value = NULL;
    struct error err;
    assert_int_equal(json_parse(text, &value, &err), -EINVAL);
    assert_int_equal(json_parse_leniently(text, &value, &err), 0);
    assert_true(json_number_value(json_object_get(value, "a\uFFFD")) == 1e20);
    assert_string_equal(json_text_at(value, "b", ""), "\\u0000");
    assert_int_equal(json_parse_leniently(SLICE("[1e999]"), &value, &err), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_written_as_jansson_would_write_it),
        cmocka_unit_test(what_go_can_write_is_read_leniently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
