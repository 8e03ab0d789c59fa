#include "unit.h"

#include "ingress/blueprint.h"
#include "model/patch.h"
#include "model/yaml.h"

static json_t *value_of(const char *text)
{
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    if (yaml_read("test", slice_of(text), &file, &err) < 0)
        fail_msg("%s", err.message);
    return json_incref(file.documents[0].value);
}

static json_t *make(const char *config)
{
    AUTO_JSON json_t *settings = value_of("{release: r, routerService: r-router}");
    AUTO_FREE char *text =
        xasprintf("{metadata: {namespace: n, name: t}, spec: {type: http, config: {%s}}}", config);
    AUTO_JSON json_t *trigger = value_of(text);
    return blueprint_make(settings, trigger);
}

static const json_t *rule_of(const json_t *ingress)
{
    return json_array_get(json_at(ingress, "spec.rules"), 0);
}

static json_t *edited(const json_t *ingress, const char *patch_text)
{
    AUTO_JSON json_t *patch = value_of(patch_text);
    return patch_merge(ingress, patch);
}

TEST(any_key_asks_for_one_unless_it_is_turned_off)
{
    static const char *const asking[] = {"path: /a, ingress: true", "path: /a, ingressClass: c",
                                         "path: /a, ingressTlsSecret: s",
                                         "path: /a, ingressAnnotations: {a: b}"};
    for (size_t i = 0; i < ARRAY_LEN(asking); i++) {
        AUTO_JSON json_t *ingress = make(asking[i]);
        assert_non_null(ingress);
    }
    assert_null(make("path: /a"));
    assert_null(make("path: /a, ingress: false, ingressClass: c"));
}

TEST(its_path_covers_the_route)
{
    static const char *const cases[][3] = {
        {"path: /", "/", "Exact"},
        {"path: /a/b.json", "/a/b.json", "Exact"},
        {"path: /a/", "/a/", "Exact"},
        {"prefix: /", "/", "Prefix"},
        {"prefix: /a/", "/a", "Prefix"},
        {"path: /a, prefix: true", "/a", "Prefix"},
        {"path: '/a/{id:[0-9]+}/b'", "/a", "Prefix"},
        {"path: '/{any}'", "/", "Prefix"},
        {"path: /a/q1%2Freport", "/a", "Prefix"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *config = xasprintf("ingress: true, %s", cases[i][0]);
        AUTO_JSON json_t *ingress = make(config);
        const json_t *path = json_array_get(json_at(rule_of(ingress), "http.paths"), 0);
        assert_string_equal(json_text_at(path, "path", ""), cases[i][1]);
        assert_string_equal(json_text_at(path, "pathType", ""), cases[i][2]);
    }
}

TEST(its_host_has_no_port_and_is_no_address)
{
    static const char *const cases[][2] = {
        {"Shop.Example.com.:8443", "shop.example.com"}, {"192.0.2.1", "any"}, {"[::1]:80", "any"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *config = xasprintf("ingress: true, path: /, host: '%s'", cases[i][0]);
        AUTO_JSON json_t *ingress = make(config);
        assert_string_equal(json_text_at(rule_of(ingress), "host", "any"), cases[i][1]);
    }
}

TEST(names_are_labels_and_differ)
{
#define LONG "a-name-so-long-that-it-must-be-cut-to-fit-in-any-dns-label-"
    static const char *const triggers[][2] = {{"a-b", "c"}, {"a", "b-c"},    {"a", "b_c"},
                                              {"_", "_"},   {"a", LONG "1"}, {"a", LONG "2"}};
    AUTO_JSON json_t *settings = value_of("{release: my.release}");
    AUTO_JSON json_t *names = json_object();
    for (size_t i = 0; i < ARRAY_LEN(triggers); i++) {
        AUTO_FREE char *name = blueprint_name(settings, triggers[i][0], triggers[i][1]);
        assert_in_range(strlen(name), 1, 63);
        assert_int_equal(strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-"), strlen(name));
        json_object_set_new(names, name, json_true());
    }
    assert_int_equal(json_object_size(names), ARRAY_LEN(triggers));
}

TEST(others_may_annotate_but_not_route)
{
    AUTO_JSON json_t *ours = make("path: /a, ingressAnnotations: {a: b}");
    AUTO_JSON json_t *annotated =
        edited(ours, "{metadata: {annotations: {c: d}}, spec: {ingressClassName: default}}");
    assert_true(blueprint_is_met(ours, annotated));
    assert_null(blueprint_trim(ours, annotated));

    AUTO_JSON json_t *rerouted = edited(ours, "{spec: {rules: []}}");
    AUTO_JSON json_t *fewer_annotations = make("path: /a, ingress: true");
    assert_false(blueprint_is_met(ours, rerouted));
    assert_false(blueprint_is_met(fewer_annotations, ours));

    AUTO_JSON json_t *extended = edited(ours, "{spec: {defaultBackend: {service: {name: x}}}}");
    AUTO_JSON json_t *trim = blueprint_trim(ours, extended);
    assert_true(json_is_null(json_at(trim, "spec.defaultBackend")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_key_asks_for_one_unless_it_is_turned_off),
        cmocka_unit_test(its_path_covers_the_route),
        cmocka_unit_test(its_host_has_no_port_and_is_no_address),
        cmocka_unit_test(names_are_labels_and_differ),
        cmocka_unit_test(others_may_annotate_but_not_route),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
