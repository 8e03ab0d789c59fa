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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_written_as_jansson_would_write_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
