#include "cli/function_flags.h"

#include "parse.h"
#include "unit.h"

static struct error err;

/* The spec that a function has after deploy's flags, on one line. The caller frees it. */
static char *spec_after(const struct arguments *arguments)
{
    AUTO_JSON json_t *stored = json_pack("{s{s{ss ss} s[ss] s{si}}}", "spec", "env", "A", "1",
                                         "b.c", "2", "secrets", "db", "mail", "scale", "min", 1);
    AUTO_JSON json_t *patch = json_object();
    assert_int_equal(function_flags_apply(arguments, stored, patch, &err), 0);
    return patched_spec(stored, patch);
}

#define assert_spec_holds(part, ...)                                                \
    do {                                                                            \
        AUTO_ARGUMENTS struct arguments arguments = {0};                            \
        assert_int_equal(PARSE(&deploy_command, &arguments, &err, __VA_ARGS__), 0); \
        AUTO_FREE char *spec = spec_after(&arguments);                              \
        assert_contains(spec, part);                                                \
    } while (0)

TEST(what_is_not_named_stays)
{
    assert_spec_holds("'env':{'A':'1','B':'x=y','b.c':'2'}", "--env", "B=x=y");
    assert_spec_holds("'secrets':['db','mail','new']", "--secret", "new");
    assert_spec_holds("'scale':{'max':'4','min':1}", "--max", "4");
    assert_spec_holds("'fork':'false'", "--no-fork");
}

TEST(unset_takes_a_flag_or_a_field)
{
    assert_spec_holds("'env':{'A':'1'}", "--unset", "env.b.c");
    assert_spec_holds("'secrets':['mail']", "--unset", "secret.db");
    assert_spec_holds("'secrets':['mail']", "--unset", "secrets.db");
    assert_spec_holds("'scale':{}", "--unset", "min");
    assert_spec_holds("'scale':{}", "--unset", "spec.scale.min");
}

TEST(unset_goes_first_so_that_a_collection_can_be_replaced)
{
    assert_spec_holds("'env':{'Z':'9'}", "--env", "Z=9", "--unset", "env");
    assert_spec_holds("'secrets':['only']", "--secret", "only", "--unset", "secrets");
    assert_spec_holds("'scale':{'max':'2'}", "--max", "2", "--unset", "scale");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_named_stays),
        cmocka_unit_test(unset_takes_a_flag_or_a_field),
        cmocka_unit_test(unset_goes_first_so_that_a_collection_can_be_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
