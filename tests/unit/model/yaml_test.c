#include "unit.h"

#include "model/yaml.h"

/* expected is the documents as compact JSON, with ' for ". */
static void assert_reads(struct slice text, const char *expected)
{
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    if (yaml_read("f", text, &file, &err) < 0)
        fail_msg("%s", err.message);

    AUTO_BUFFER struct buffer found = {0};
    for (size_t i = 0; i < file.count; i++)
        json_append(&found, file.documents[i].value);
    for (size_t i = 0; i < found.length; i++)
        if (found.data[i] == '"')
            found.data[i] = '\'';
    assert_string_equal(buffer_string(&found), expected);
}

static void assert_refuses(struct slice text, const char *part)
{
    struct yaml_file file;
    struct error err;
    assert_int_equal(yaml_read("f", text, &file, &err), -EINVAL);
    assert_contains(err.message, part);
}

TEST(a_scalar_is_typed_only_if_nothing_is_lost)
{
    assert_reads(SLICE("[12, -3, 0.5, true, ~, '12', !!str 7]"), "[12,-3,0.5,true,null,'12','7']");
    assert_reads(SLICE("[1.10, 1.0, 007, yes, True, 1e3, 0x1f, 12345678901234567890, .inf]"),
                 "['1.10','1.0','007','yes','True','1e3','0x1f','12345678901234567890','.inf']");
}

TEST(empty_documents_are_left_out)
{
    assert_reads(SLICE(""), "");
    assert_reads(SLICE("---\n# nothing\n---\na: 1\n---\n---\nb: 2\n---\nc: 3\n...\n"),
                 "{'a':1}{'b':2}{'c':3}");
}

TEST(the_way_a_file_was_saved_makes_no_difference)
{
    const char *expected = "{'a':'x\\ny\\n'}";
    assert_reads(SLICE("a: |\n x\n y\n"), expected);
    assert_reads(SLICE("\xef\xbb\xbf"
                       "a: |\r\n x\r\n y\r\n"),
                 expected);
    assert_reads(SLICE("\xff\xfe"
                       "a\0:\0 \0|\0\n\0 \0x\0\n\0 \0y\0\n\0"),
                 expected);
    assert_reads(SLICE("{\n\t\"a\":\"x\\ny\\n\"\n}"), expected);
    assert_reads(SLICE("{\"a\": \"\\ud83d\\ude00\"}"), "{'a':'\U0001F600'}");
}

TEST(windows_1252_is_read_as_such)
{
    assert_reads(SLICE("# \x93quoted\x94\na: caf\xe9\n"), "{'a':'caf\u00e9'}");
}

TEST(files_can_be_joined)
{
    assert_reads(SLICE("\uFEFFa: 1\n---\n\uFEFFb: 2\n\uFEFF---\nc: 3"), "{'a':1}{'b':2}{'c':3}");
    assert_reads(SLICE("{\"a\": 1}\n{\"b\": 2} [3]\n"), "{'a':1}{'b':2}[3]");
    assert_refuses(SLICE("{\"a\": 1}\n{\"b\": \n"), "f:2: invalid YAML");
}

TEST(a_mapping_can_have_several_merge_keys)
{
    assert_reads(SLICE("- &a {x: 1, y: 1}\n- &b {y: 2}\n- {<<: *a, <<: *b}"),
                 "[{'x':1,'y':1},{'y':2},{'y':2,'x':1}]");
}

TEST(own_keys_beat_merged_ones_and_earlier_beat_later)
{
    assert_reads(SLICE("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 3, <<: [*a, *b]}"),
                 "[{'x':1,'y':1},{'y':2,'z':2},{'x':3,'y':1,'z':2}]");
}

TEST(errors_name_the_line)
{
    assert_refuses(SLICE("a: 1\nb: 2\na: 3\n"), "f:3: the key \"a\" is already on line 1");
    assert_refuses(SLICE("a: 1\n\tb: 2\n"), "f:2: invalid YAML");
    assert_refuses(SLICE("a: 1\nb: \x81\n"), "f:2: invalid YAML");
    assert_refuses(SLICE("a:\n\tb: 2\n"), "indented with a tab");
    assert_refuses(SLICE("a:\u00a0x\nb: 2\n"), "the line before has a no-break space");
    assert_refuses(SLICE("a: 1\nb: *c\n"), "f:2: this alias has no anchor");
    assert_refuses(SLICE("a: &a [*a]\n"), "no anchor");
    assert_refuses(SLICE("a: !pass\n"), "must be quoted");
    assert_refuses(SLICE("a: \"\\0\"\n"), "NUL");
    assert_refuses(SLICE("? [a]\n: 1\n"), "key");
    assert_refuses(SLICE("a: 1\n<<: 1\nb: 1"), "f:2: <<");
}

TEST(depth_and_expansion_are_bounded)
{
    AUTO_BUFFER struct buffer deep = {0};
    for (int i = 0; i < 100000; i++)
        buffer_append_byte(&deep, '[');
    assert_refuses(buffer_slice(&deep), "deeper");

    AUTO_BUFFER struct buffer chain = {0};
    AUTO_BUFFER struct buffer bomb = {0};
    buffer_printf(&chain, "- &a0 x\n");
    buffer_printf(&bomb, "- &a0 x\n");
    for (int i = 0; i < 100; i++) {
        buffer_printf(&chain, "- &a%d [*a%d]\n", i + 1, i);
        buffer_printf(&bomb, "- &a%d [*a%d, *a%d, *a%d, *a%d]\n", i + 1, i, i, i, i);
    }
    assert_refuses(buffer_slice(&chain), "deeper");
    assert_refuses(buffer_slice(&bomb), "expand");
}

TEST(a_field_path_leads_to_its_line)
{
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    struct slice text = SLICE("a: 1\n---\nspec:\n  list:\n  - x\n  - y\n  data:\n    tls.key: 1\n");
    assert_int_equal(yaml_read("f", text, &file, &err), 0);

    const struct yaml_document *second = &file.documents[1];
    assert_int_equal(yaml_line(second, ""), 3);
    assert_int_equal(yaml_line(second, "spec.list.1"), 6);
    assert_int_equal(yaml_line(second, "spec.data.tls.key"), 8);
    assert_int_equal(yaml_line(second, "spec.data.absent"), 7);
}

TEST(what_is_written_reads_back_the_same)
{
    AUTO_JSON json_t *value = json_pack(
        "{s[sssssssssssss] s[ifbn] s{} s[]}", "texts", "", "12", "1.10", "no", "null", "a: b",
        "# c", " d ", "e\nf\n", "g \n h", "\x1b[0m", "*i", "é", "12", 1, 0.25, 1, "map", "list");
    AUTO_BUFFER struct buffer text = {0};
    yaml_append(&text, value);
    assert_contains(buffer_string(&text), "- \"no\"\n");
    assert_null(strchr(text.data, '\x1b'));

    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    assert_int_equal(yaml_read("f", buffer_slice(&text), &file, &err), 0);
    assert_true(json_equal(file.documents[0].value, value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scalar_is_typed_only_if_nothing_is_lost),
        cmocka_unit_test(empty_documents_are_left_out),
        cmocka_unit_test(the_way_a_file_was_saved_makes_no_difference),
        cmocka_unit_test(windows_1252_is_read_as_such),
        cmocka_unit_test(files_can_be_joined),
        cmocka_unit_test(a_mapping_can_have_several_merge_keys),
        cmocka_unit_test(own_keys_beat_merged_ones_and_earlier_beat_later),
        cmocka_unit_test(errors_name_the_line),
        cmocka_unit_test(depth_and_expansion_are_bounded),
        cmocka_unit_test(a_field_path_leads_to_its_line),
        cmocka_unit_test(what_is_written_reads_back_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
