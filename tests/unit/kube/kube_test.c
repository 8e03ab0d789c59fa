#include "unit.h"

#include "kube/kube.h"
#include "kube/names.h"
#include "kube/owner.h"

TEST(only_one_kind_of_409_means_that_the_object_exists)
{
    static const struct {
        int status;
        const char *reason;
        bool exists, may_retry;
    } refusals[] = {
        {409, "AlreadyExists", true, false}, {409, "Conflict", false, true},
        {403, "Forbidden", false, false},    {429, "TooManyRequests", false, true},
        {500, "InternalError", false, true}, {0, NULL, false, true},
    };
    for (size_t i = 0; i < ARRAY_LEN(refusals); i++) {
        AUTO_JSON json_t *status = json_pack("{ss}", "reason", refusals[i].reason);
        struct client_reply reply = {.result = -EIO, .status = refusals[i].status, .json = status};
        assert_int_equal(kube_exists_already(&reply), refusals[i].exists);
        assert_int_equal(kube_may_retry(&reply), refusals[i].may_retry);
    }
}

TEST(the_owner_is_named_as_the_controller)
{
    AUTO_JSON json_t *anchor = json_pack("{ss ss s{ss ss}}", "apiVersion", "v1", "kind",
                                         "ConfigMap", "metadata", "name", "kaon", "uid", "u-1");
    AUTO_JSON json_t *references = owner_references(anchor);
    AUTO_FREE char *text = json_dumps(references, JSON_COMPACT);
    assert_string_equal(text, "[{\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"name\":\"kaon\","
                              "\"uid\":\"u-1\",\"controller\":true}]");
}

TEST(a_label_begins_and_ends_with_a_letter_or_a_digit)
{
    static const char *const labels[][2] = {
        {"bill", "bill"},     {"send_bill-2", "send_bill-2"},
        {"_bill_", "UbillU"}, {"bill--", "bill-D"},
        {"_", "U"},           {"", ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(labels); i++) {
        AUTO_JSON json_t *label = kube_label_of(labels[i][0]);
        assert_string_equal(json_string_value(label), labels[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_one_kind_of_409_means_that_the_object_exists),
        cmocka_unit_test(the_owner_is_named_as_the_controller),
        cmocka_unit_test(a_label_begins_and_ends_with_a_letter_or_a_digit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
