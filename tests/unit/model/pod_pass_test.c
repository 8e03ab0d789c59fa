#include "model/pod_pass.h"

#include "base/alloc.h"
#include "unit.h"

static int64_t check(const char *role_token, const char *pod_uid, const char *token)
{
    AUTO_FREE char *key = pod_role_key(role_token);
    return pod_check_control_token(key, pod_uid, slice_of(token));
}

TEST(a_token_is_good_for_one_pod_of_one_installation)
{
    AUTO_FREE char *token = pod_control_token("ours", "pod-1", 41);
    assert_int_equal(check("ours", "pod-1", token), 41);
    assert_int_equal(check("ours", "pod-2", token), -EACCES);
    assert_int_equal(check("theirs", "pod-1", token), -EACCES);
}

TEST(no_character_of_a_token_can_change)
{
    AUTO_FREE char *token = pod_control_token("ours", "pod-1", 41);
    for (size_t i = 0; i < strlen(token); i += i < 4 ? 1 : 15) {
        AUTO_FREE char *changed = xstrdup(token);
        changed[i] = token[i] == '7' ? '8' : '7';
        assert_int_equal(check("ours", "pod-1", changed), -EACCES);
        changed[i] = '\0';
        assert_int_equal(check("ours", "pod-1", changed), -EACCES);
    }
}

TEST(a_pod_without_a_proper_key_admits_nobody)
{
    AUTO_FREE char *token = pod_control_token("ours", "pod-1", 1);
    assert_int_equal(pod_check_control_token("", "pod-1", slice_of(token)), -EACCES);
}

TEST(every_executor_arrives_at_the_same_pass_for_a_pod_and_no_other)
{
    AUTO_FREE char *pass = pod_call_pass("ours", "pod-1");
    AUTO_FREE char *again = pod_call_pass("ours", "pod-1");
    AUTO_FREE char *neighbours = pod_call_pass("ours", "pod-2");
    AUTO_FREE char *strangers = pod_call_pass("theirs", "pod-1");
    assert_int_equal(strlen(pass), 32);
    assert_string_equal(pass, again);
    assert_string_not_equal(pass, neighbours);
    assert_string_not_equal(pass, strangers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_is_good_for_one_pod_of_one_installation),
        cmocka_unit_test(no_character_of_a_token_can_change),
        cmocka_unit_test(a_pod_without_a_proper_key_admits_nobody),
        cmocka_unit_test(every_executor_arrives_at_the_same_pass_for_a_pod_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
