#include "unit.h"

#include "model/yaml.h"
#include "triggers/kubernetes/discovery.h"

static const char listing[] =
    "resources:\n"
    "- {name: pods/status, kind: Pod, verbs: [get]}\n"
    "- {name: pods, kind: Pod, namespaced: true, shortNames: [po], verbs: [list, watch]}\n"
    "- {name: nodes, kind: Node, verbs: [list, watch]}\n"
    "- {name: bindings, kind: Binding, verbs: [create]}\n";

static int find(const char *kind, const char *namespace, char **ret, struct error *err)
{
    AUTO_YAML struct yaml_file file = {0};
    assert_int_equal(yaml_read("listing", slice_of(listing), &file, err), 0);
    AUTO_JSON json_t *config = json_pack("{ss ss ss* ss}", "apiVersion", "v1", "kind", kind,
                                         "namespace", namespace, "labelSelector", "a=b&c");
    return discovery_find(config, file.documents[0].value, ret, err);
}

TEST(a_kind_goes_by_any_of_its_names)
{
    static const char *const names[] = {"Pod", "pod", "pods", "po"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *path = NULL;
        struct error err;
        assert_int_equal(find(names[i], "shop", &path, &err), 0);
        assert_string_equal(path, "/api/v1/namespaces/shop/pods?labelSelector=a%3Db%26c");
    }
}

TEST(what_cannot_be_watched_is_explained)
{
    static const char *const cases[][2] = {{"Nodez", "did you mean"},
                                           {"Deployment", "v1 has no kind Deployment"},
                                           {"Binding", "bindings cannot be watched"},
                                           {"Node", "nodes are in no namespace"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        char *path;
        struct error err;
        assert_true(find(cases[i][0], "shop", &path, &err) < 0);
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kind_goes_by_any_of_its_names),
        cmocka_unit_test(what_cannot_be_watched_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
