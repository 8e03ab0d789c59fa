#include "pod/order.h"

#include "unit.h"

#define DIGEST "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

static json_t *good_order(void)
{
    return json_pack("{ss ss ss si s{ss ss} s{ss ss} s{ss} s{si si} s{si} sb}", "type",
                     "specialize", "digest", DIGEST, "pass", "open", "concurrency", 1, "layer",
                     "digest", DIGEST, "folder", "deps", "call", "token", "mine", "address",
                     "10.0.0.1:8082", "files", "secrets/db/..password", "", "rlimits", "memory", 64,
                     "processes", 9, "note", "revision", 3, "makeCache", true);
}

/* Takes the reference to value. */
static void assert_refused(const char *field, json_t *value, const char *cause)
{
    AUTO_JSON json_t *order = good_order();
    json_object_set_new(order, field, value);
    struct error err;
    assert_int_equal(order_check(order, &err), -EINVAL);
    assert_contains(err.message, cause);
}

TEST(an_order_needs_what_the_gate_depends_on)
{
    AUTO_JSON json_t *order = good_order();
    struct error err;
    assert_int_equal(order_check(order, &err), 0);

    assert_refused("digest", json_string("sha256:00"), "its code");
    assert_refused("layer", json_object(), "its dependencies");
    assert_refused("pass", json_string(""), "pass");
    assert_refused("concurrency", json_integer(0), "concurrency");
}

TEST(files_stay_in_their_two_volumes)
{
    static const char *const paths[] = {"state/begun", "secretsx/a", "/secrets/a",
                                        "configs/../function/main.py", "secrets/.."};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        assert_refused("files", json_pack("{ss}", paths[i], ""), paths[i]);
}

TEST(the_agent_gets_the_pods_paths_and_nothing_of_the_gates)
{
    AUTO_JSON json_t *order = good_order();
    AUTO_JSON json_t *message = order_for_agent(order, "/function", "/call.sock");
    assert_string_equal(json_text_at(message, "dependencies", ""), "/function/deps");
    assert_string_equal(json_text_at(message, "call.socket", ""), "/call.sock");
    assert_string_equal(json_text_at(message, "call.token", ""), "mine");
    assert_int_equal(json_int_at(message, "rlimits.memory", 0), 64);

    static const char *const withheld[] = {"pass",         "note",      "files",
                                           "call.address", "makeCache", "rlimits.processes"};
    for (size_t i = 0; i < ARRAY_LEN(withheld); i++)
        assert_null(json_at(message, withheld[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_order_needs_what_the_gate_depends_on),
        cmocka_unit_test(files_stay_in_their_two_volumes),
        cmocka_unit_test(the_agent_gets_the_pods_paths_and_nothing_of_the_gates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
