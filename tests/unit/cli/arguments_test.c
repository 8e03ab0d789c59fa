#include "parse.h"
#include "unit.h"

static struct error err;

TEST(values_may_be_attached_or_apart)
{
    AUTO_ARGUMENTS struct arguments arguments = {0};
    assert_int_equal(
        PARSE(&call_command, &arguments, &err, "-XPUT", "hello", "--body=a=b", "-n", "shop", "-i"),
        0);
    assert_string_equal(arguments_word(&arguments, 0), "hello");
    assert_null(arguments_word(&arguments, 1));
    assert_string_equal(arguments_value(&arguments, "method", NULL), "PUT");
    assert_string_equal(arguments_value(&arguments, "body", NULL), "a=b");
    assert_string_equal(arguments_value(&arguments, "namespace", NULL), "shop");
    assert_true(arguments_has(&arguments, "include"));
    assert_false(arguments_has(&arguments, "header"));
}

TEST(two_dashes_end_the_flags)
{
    AUTO_ARGUMENTS struct arguments arguments = {0};
    assert_int_equal(PARSE(&deploy_command, &arguments, &err, "--", "--odd.py"), 0);
    assert_string_equal(arguments_word(&arguments, 0), "--odd.py");
}

TEST(mistakes_are_named)
{
    struct arguments unused;
    assert_int_equal(PARSE(&deploy_command, &unused, &err, "--memroy=1Gi"), WRONG_USAGE);
    assert_string_equal(err.message, "unknown flag --memroy; did you mean --memory?");
    assert_int_equal(PARSE(&deploy_command, &unused, &err, "--route", "--no-wait"), WRONG_USAGE);
    assert_string_equal(err.message, "--route needs a value: /PATH");
    assert_int_equal(PARSE(&deploy_command, &unused, &err, "--no-wait=yes"), WRONG_USAGE);
    assert_int_equal(PARSE(&deploy_command, &unused, &err, "a.py", "b.py"), WRONG_USAGE);
    assert_contains(err.message, "b.py");
    assert_int_equal(PARSE(&delete_command, &unused, &err, "function"), WRONG_USAGE);
}

static size_t count_rivals(const struct command *command, const struct flag *flag)
{
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LEN(command->flags); i++)
        for (const struct flag *other = command->flags[i]; other && other->name; other++)
            count += other != flag && (strcmp(other->name, flag->name) == 0 ||
                                       (flag->letter && other->letter == flag->letter));
    return count;
}

TEST(no_command_has_two_flags_of_one_spelling)
{
    for (const struct command *const *command = commands; *command; command++)
        for (size_t i = 0; i < ARRAY_LEN((*command)->flags); i++)
            for (const struct flag *flag = (*command)->flags[i]; flag && flag->name; flag++)
                if (count_rivals(*command, flag) || flag->letter == help_flag.letter)
                    fail_msg("kaon %s --%s", (*command)->name, flag->name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_may_be_attached_or_apart),
        cmocka_unit_test(two_dashes_end_the_flags),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(no_command_has_two_flags_of_one_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
