#include "bundle/ignore.h"

#include "base/buffer.h"
#include "unit.h"

/* A path that ends in a slash stands for a folder. */
static bool excluded_by(struct slice rules, const char *folder, const char *path)
{
    struct ignore ignore = {0};
    struct error err;
    assert_int_equal(ignore_add(&ignore, slice_of(folder), rules, &err), 0);

    bool is_folder = path[strlen(path) - 1] == '/';
    AUTO_FREE char *bare = xstrndup(path, strlen(path) - is_folder);
    bool result = ignore_excludes(&ignore, bare, is_folder ? IGNORE_FOLDER : IGNORE_FILE_OR_LINK);
    ignore_keep(&ignore, 0);
    return result;
}

TEST(patterns_mean_what_they_do_to_git)
{
    static const struct {
        const char *rules, *path;
        bool excluded;
    } cases[] = {
        {"*.log", "a.log", true},
        {"*.log", "deep/er/a.log", true},
        {"*.log", "a.logs", false},
        {"/a.log", "a.log", true},
        {"/a.log", "sub/a.log", false},
        {"doc/a", "doc/a", true},
        {"doc/a", "x/doc/a", false},
        {"doc/*", "doc/a", true},
        {"doc/*.md", "doc/sub/a.md", false},
        {"build/", "x/build/", true},
        {"build/", "x/build", false},
        {"**/tmp", "tmp", true},
        {"**/tmp", "a/b/tmp/", true},
        {"a/**/z", "a/z", true},
        {"a/**/z", "a/b/z/c/z", true},
        {"a/**/z", "a/b/z/c", false},
        {"a/**", "a/b/c", true},
        {"a/**", "a/", false},
        {"file[0-9].?", "file7.c", true},
        {"*.log\n!keep.log", "keep.log", false},
        {"!keep.log\n*.log", "keep.log", true},
        {"# a", "# a", false},
        {"\\#a", "#a", true},
        {"\\!a", "!a", true},
        {"a   ", "a", true},
        {"a\\ ", "a ", true},
        {"./a", "a", true},
        {"a\rb\r", "b", true},
        {"/\n!\n", "a", false},
        {"", "x/__pycache__/", true},
        {"", "._main.py", true},
        {"", ".gitignore", false},
        {"!__pycache__", "x/__pycache__/", false},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        if (excluded_by(slice_of(cases[i].rules), "", cases[i].path) != cases[i].excluded)
            fail_msg("\"%s\" is wrong about %s", cases[i].rules, cases[i].path);
}

TEST(rules_are_anchored_at_their_own_folder)
{
    assert_true(excluded_by(SLICE("/a"), "sub/", "sub/a"));
    assert_false(excluded_by(SLICE("/a"), "sub/", "sub/deeper/a"));
}

TEST(files_from_windows_editors_are_read)
{
    assert_true(excluded_by(SLICE("\xef\xbb\xbfsecret\r\nother\r\n"), "", "secret"));
    assert_true(excluded_by(SLICE("\xff\xfex\0\r\0\n\0"), "", "x"));
    assert_true(excluded_by(SLICE("caf\xe9\r\n"), "", "café"));
}

TEST(many_double_stars_cost_little)
{
    AUTO_BUFFER struct buffer rule = {0};
    AUTO_BUFFER struct buffer path = {0};
    for (int i = 0; i < 30; i++) {
        buffer_append(&rule, SLICE("**/a/"));
        buffer_append(&path, SLICE("a/a/"));
    }
    buffer_append(&rule, SLICE("b"));
    assert_false(excluded_by(buffer_slice(&rule), "", buffer_string(&path)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_mean_what_they_do_to_git),
        cmocka_unit_test(rules_are_anchored_at_their_own_folder),
        cmocka_unit_test(files_from_windows_editors_are_read),
        cmocka_unit_test(many_double_stars_cost_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
