#include "builder/kubernetes/verdict.h"

#include "base/alloc.h"
#include "unit.h"

#define GATE_RUNS "{'name': 'gate', 'state': {'running': {}}}"
#define ON_A_NODE(state)                                                                      \
    "{'spec': {'nodeName': 'n'}, 'status': {'phase': 'Running', 'podIP': '10.0.0.1', "        \
    "'containerStatuses': [" GATE_RUNS ", {'name': 'function', 'image': 'i', 'state': " state \
    "}]}}"

static json_t *parse(const char *quoted)
{
    AUTO_FREE char *text = xstrdup(quoted);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    json_t *pod = json_loads(text, 0, NULL);
    assert_non_null(pod);
    return pod;
}

TEST(each_status_has_its_verdict)
{
    static const struct {
        const char *pod;
        enum verdict verdict;
        const char *cause;
    } cases[] = {
        {"{'status': {'phase': 'Pending'}}", VERDICT_STARTING},
        {ON_A_NODE("{'waiting': {'reason': 'ContainerCreating'}}"), VERDICT_STARTING},
        {ON_A_NODE("{'running': {}}"), VERDICT_RUNNING},
        /* The gate still has the output to give, or the name of a missing tool. */
        {ON_A_NODE("{'terminated': {'exitCode': 0}}"), VERDICT_RUNNING},
        {ON_A_NODE("{'waiting': {'reason': 'ErrImagePull'}}"), VERDICT_STUCK, "ErrImagePull"},
        {ON_A_NODE("{'terminated': {'exitCode': 128, 'reason': 'StartError'}}"), VERDICT_LOST,
         "StartError"},
        {"{'status': {'conditions': [{'type': 'PodScheduled', 'status': 'False'}]}}",
         VERDICT_UNPLACED, "no node"},
        {"{'status': {'phase': 'Failed', 'reason': 'Evicted', 'message': 'too much disk'}}",
         VERDICT_LOST, "Evicted: too much disk"},
        {"{'metadata': {'deletionTimestamp': 't'}}", VERDICT_LOST, "deleted"},
        {"{'status': {'phase': 'Succeeded'}}", VERDICT_LOST, "unexpectedly"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *pod = parse(cases[i].pod);
        AUTO_FREE char *cause = NULL;
        assert_int_equal(verdict_of(pod, &cause), cases[i].verdict);
        assert_true(cases[i].cause ? cause && strstr(cause, cases[i].cause) : !cause);
        assert_false(verdict_ran_out_of_memory(pod));
    }
}

TEST(a_container_that_is_killed_whole_ran_out_of_memory)
{
    AUTO_JSON json_t *pod =
        parse(ON_A_NODE("{'terminated': {'exitCode': 137, 'reason': 'OOMKilled'}}"));
    AUTO_FREE char *cause = NULL;
    assert_int_equal(verdict_of(pod, &cause), VERDICT_LOST);
    assert_true(verdict_ran_out_of_memory(pod));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_status_has_its_verdict),
        cmocka_unit_test(a_container_that_is_killed_whole_ran_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
