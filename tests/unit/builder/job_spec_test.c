#include "builder/kubernetes/job_spec.h"

#include "unit.h"

TEST(a_job_has_a_name_and_labels_that_kubernetes_allows)
{
    AUTO_JSON json_t *kubernetes = json_pack("{ss ss}", "release", "shop", "image", "kaon:1");
    AUTO_JSON json_t *runtime = json_pack("{s{ss} s{s{ss}}}", "metadata", "name", "perl_", "spec",
                                          "run", "image", "perl:5");
    struct role role = {
        .role_token = "token",
        .settings = {.kubernetes = kubernetes, .network = "private"},
    };
    struct step_order step = {.runtime = runtime, .namespace = "team-", .function = "_send_bill"};
    struct job_order order = {.role = &role, .step = &step, .id = "0a1b"};

    AUTO_JSON json_t *job = NULL;
    struct error err;
    assert_int_equal(job_spec_make(&order, &job, &err), 0);
    assert_string_equal(json_text_at(job, "metadata.name", ""), "build--send-bill-0a1b");

    const json_t *labels = json_at(job, "spec.template.metadata.labels");
    assert_string_equal(json_text_at(labels, "kaon/job", ""), "build--send-bill-0a1b");
    assert_string_equal(json_text_at(labels, "kaon/namespace", ""), "teamD");
    assert_string_equal(json_text_at(labels, "kaon/function", ""), "Usend_bill");
    assert_string_equal(json_text_at(labels, "kaon/runtime", ""), "perlU");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_has_a_name_and_labels_that_kubernetes_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
