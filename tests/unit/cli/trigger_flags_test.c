#include "cli/trigger_flags.h"

#include "parse.h"
#include "unit.h"

#define STORED                                                                                    \
    "{\"spec\": {\"type\": \"queue\", \"config\": {\"topic\": \"a\", \"path\": \"b\"},"           \
    " \"split\": {\"f@1\": 9, \"f@2\": 1},"                                                       \
    " \"delivery\": {\"retries\": 5, \"maxBackoff\": \"1m\", \"batch\": {\"size\": 2, \"wait\": " \
    "\"1s\"}}}}"

static struct error err;

/* The spec that a trigger has after those flags, on one line. The caller frees it. */
static char *spec_after(const struct arguments *arguments)
{
    AUTO_JSON json_t *stored = json_loads(STORED, 0, NULL);
    AUTO_JSON json_t *patch = json_object();
    assert_int_equal(trigger_flags_apply(arguments, stored, NULL, patch, &err), 0);
    return patched_spec(stored, patch);
}

#define assert_spec_holds(part, ...)                                                          \
    do {                                                                                      \
        AUTO_ARGUMENTS struct arguments arguments = {0};                                      \
        assert_int_equal(PARSE(&trigger_set_command, &arguments, &err, "t", __VA_ARGS__), 0); \
        AUTO_FREE char *spec = spec_after(&arguments);                                        \
        assert_contains(spec, part);                                                          \
    } while (0)

TEST(what_is_not_named_stays)
{
    assert_spec_holds("'maxBackoff':'1m','retries':'0'},'split':{'f@1':9,'f@2':1}", "--retries=0");
    assert_spec_holds("'batch':{'size':2,'wait':'5s'}", "--batch-wait", "5s");
}

TEST(targets_are_replaced_whole)
{
    assert_spec_holds("},'functions':['a','b@2'],'type'", "--function=a", "--function=b@2");
    assert_spec_holds("},'selector':{'a':'1','b':'2'},'type'", "--selector", "a=1,b=2");
    assert_spec_holds("'split':{'f@2':'1','g':'3'}", "--split=f@2=1", "--split=g=3");
}

TEST(only_a_route_trades_its_path_for_a_prefix)
{
    assert_spec_holds("'config':{'path':'b','prefix':'/c','topic':'a'}", "prefix=/c");
}

TEST(unset_takes_a_key_a_flag_or_a_field)
{
    assert_spec_holds("'config':{'topic':'a'}", "--unset", "path");
    assert_spec_holds("'config':{'topic':'a'}", "path=");
    assert_spec_holds("'1s'},'retries':5}", "--unset", "max-backoff");
    assert_spec_holds("'1s'},'retries':5}", "--unset", "delivery.maxBackoff");
    assert_spec_holds("'delivery':{'maxBackoff'", "--unset", "batch-size");
}

TEST(unset_goes_first_so_that_a_policy_can_be_replaced)
{
    assert_spec_holds("'delivery':{'retries':'1'}", "--retries", "1", "--unset", "delivery");
    assert_spec_holds("'delivery':{'batch':{'size':'9'}}", "--batch-size=9", "--unset=delivery");
    assert_spec_holds("'batch':{'size':'9'}", "--batch-size=9", "--unset=batch");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_named_stays),
        cmocka_unit_test(targets_are_replaced_whole),
        cmocka_unit_test(only_a_route_trades_its_path_for_a_prefix),
        cmocka_unit_test(unset_takes_a_key_a_flag_or_a_field),
        cmocka_unit_test(unset_goes_first_so_that_a_policy_can_be_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
