#include "bundle/tree.h"

#include "unit.h"

static struct error err;

static int add(struct tree *tree, const char *path, enum node_kind kind)
{
    struct node *node;
    return tree_add(tree, path, kind, &node, &err);
}

static struct tree tree_with_a_file(void)
{
    struct tree tree = tree_make(&(struct bundle_limits){.bytes = 100, .files = 8}, -1, false);
    assert_int_equal(add(&tree, "lib/util.py", NODE_FILE), 0);
    return tree;
}

TEST(names_that_escape_are_refused)
{
    static const char *const paths[] = {"../x", "a/../../x", "a/..", "/etc/x", "C:/x", "c:x"};
    AUTO_TREE struct tree tree = tree_with_a_file();
    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        assert_int_equal(add(&tree, paths[i], NODE_FILE), -EINVAL);
        assert_contains(err.message, paths[i]);
    }
    assert_int_equal(add(&tree, "..a/b..", NODE_FILE), 0);
}

TEST(only_a_folder_may_come_twice)
{
    AUTO_TREE struct tree tree = tree_with_a_file();
    assert_int_equal(add(&tree, "lib/", NODE_FOLDER), 0);
    assert_int_equal(add(&tree, "./lib//util.py", NODE_FILE), -EINVAL);
    assert_int_equal(add(&tree, "lib", NODE_FILE), -EINVAL);
    assert_int_equal(add(&tree, ".", NODE_FILE), -EINVAL);
}

TEST(nothing_is_written_through_a_link)
{
    AUTO_TREE struct tree tree = tree_with_a_file();
    assert_int_equal(tree_add_link(&tree, "alias", "lib", &err), 0);
    assert_int_equal(add(&tree, "alias/x", NODE_FILE), -EINVAL);
    assert_string_equal(err.message, "alias/x would be written through the link alias");
}

TEST(links_may_lead_anywhere_inside)
{
    AUTO_TREE struct tree tree = tree_with_a_file();
    assert_int_equal(tree_add_link(&tree, "bin/tool", "../lib/util.py", &err), 0);
    assert_int_equal(tree_add_link(&tree, "dangling", "gone/../too", &err), 0);
    assert_int_equal(tree_check(&tree, &err), 0);
}

TEST(a_link_cannot_escape_by_way_of_another)
{
    AUTO_TREE struct tree tree = tree_with_a_file();
    assert_int_equal(tree_add_link(&tree, "lib/top", "..", &err), 0);
    assert_int_equal(tree_add_link(&tree, "out", "lib/top/..", &err), 0);
    assert_int_equal(tree_check(&tree, &err), -EINVAL);
    assert_contains(err.message, "the link out leads outside");
}

TEST(a_circle_of_links_is_refused)
{
    AUTO_TREE struct tree tree = tree_with_a_file();
    assert_int_equal(tree_add_link(&tree, "a", "b", &err), 0);
    assert_int_equal(tree_add_link(&tree, "b", "a", &err), 0);
    assert_int_equal(tree_check(&tree, &err), -EINVAL);
    assert_contains(err.message, "circle");
}

TEST(limits_are_exact_and_count_implied_folders)
{
    AUTO_TREE struct tree tree = tree_with_a_file();
    assert_int_equal(add(&tree, "a/b/c/d/e/f", NODE_FILE), 0);
    assert_int_equal(add(&tree, "ninth", NODE_FILE), -EFBIG);
    assert_int_equal(tree_count_bytes(&tree, "x", 100, &err), 0);
    assert_int_equal(tree_count_bytes(&tree, "x", 1, &err), -EFBIG);
    assert_int_equal(tree_count_bytes(&tree, "x", INT64_MAX, &err), -EFBIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_escape_are_refused),
        cmocka_unit_test(only_a_folder_may_come_twice),
        cmocka_unit_test(nothing_is_written_through_a_link),
        cmocka_unit_test(links_may_lead_anywhere_inside),
        cmocka_unit_test(a_link_cannot_escape_by_way_of_another),
        cmocka_unit_test(a_circle_of_links_is_refused),
        cmocka_unit_test(limits_are_exact_and_count_implied_folders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
