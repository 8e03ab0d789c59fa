#include "unit.h"

#include "model/kind.h"
#include "model/patch.h"
#include "model/revision.h"
#include "model/scale.h"
#include "model/selector.h"
#include "model/settings.h"
#include "model/suggest.h"
#include "model/yaml.h"

static json_t *parse(const char *text)
{
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    if (yaml_read("test", slice_of(text), &file, &err) < 0)
        fail_msg("%s", err.message);
    return json_incref(file.documents[0].value);
}

static int check_function(const char *fields, json_t **ret, struct fault *fault)
{
    AUTO_FREE char *text = xasprintf("{apiVersion: kaon/v1, kind: Function, metadata: {name: f}, "
                                     "spec: {runtime: python, source: {path: .}, %s}}",
                                     fields);
    AUTO_JSON json_t *object = parse(text);
    return kind_check_object(object, OBJECT_FROM_MANIFEST, ret, fault);
}

static json_t *function_with(const char *fields)
{
    json_t *function = NULL;
    struct fault fault;
    if (check_function(fields, &function, &fault) < 0)
        fail_msg("%s", fault.error.message);
    return function;
}

static void assert_means(const char *fields, const char *plainly)
{
    AUTO_JSON json_t *one = function_with(fields);
    AUTO_JSON json_t *other = function_with(plainly);
    assert_true(json_equal(one, other));
}

static void assert_fault(const char *fields, const char *message)
{
    json_t *function;
    struct fault fault;
    assert_int_equal(check_function(fields, &function, &fault), -EINVAL);
    assert_string_equal(fault.error.message, message);
    assert_int_equal(strlen(fault.field), strcspn(message, ":"));
}

TEST(spellings_of_one_meaning_become_one_value)
{
    assert_means("fork: no, processes: '08', cpu: 2.0", "fork: false, processes: 8, cpu: 2");
    assert_means("secrets: 'a, b,a'", "secrets: [a, b]");
    assert_means("env: {A: 1, B: true, C: 1.10, D: ~}", "env: {A: '1', B: 'true', C: '1.10'}");
    assert_means("env: {}, secrets: [], scale: {min: ~}, timeout: ~", "");
}

TEST(a_fault_names_the_field_and_the_remedy)
{
    assert_fault("scale: {mni: 1}", "spec.scale.mni: unknown field; did you mean \"min\"?");
    assert_fault("network: all", "spec.network: must be host, private or none, not \"all\"");
    assert_fault("processes: 1.5", "spec.processes: must be a whole number");
    assert_fault("processes: 1e30", "spec.processes: must be at most 1000000");
    assert_fault("cpu: 1m", "spec.cpu: must be at least 0.01");
    assert_fault("env: [A]", "spec.env: must be a mapping, not a list");
    assert_fault("scale: {metric: latency, target: 5}",
                 "spec.scale.target: must be a duration such as 200ms for latency");
}

TEST(defaults_are_filled_in_on_reading)
{
    AUTO_JSON json_t *bare = function_with("");
    struct revision revision = revision_read(bare);
    assert_int_equal(revision.timeout_ms, 30000);
    assert_int_equal(revision.memory, 256 * MIB);
    assert_int_equal(scale_read(bare).max, 20);

    AUTO_JSON json_t *full = function_with(
        "cpu: 0.5, memory: 33554432, scale: {min: 30, idle: 0, metric: latency, target: 1.5s}");
    assert_int_equal(revision_read(full).millicores, 500);
    assert_int_equal(revision_read(full).memory, 32 * MIB);
    struct scale scale = scale_read(full);
    assert_int_equal(scale.max, 30);
    assert_int_equal(scale.idle_ms, 0);
    assert_int_equal((int)scale.target, 1500);
}

TEST(settings_are_checked_and_have_defaults)
{
    AUTO_JSON json_t *given = parse("{maxBody: 1Mi, isolation: none}");
    struct settings settings;
    struct error err;
    assert_int_equal(settings_from_json(given, &settings, &err), 0);
    assert_int_equal(settings.max_body, MIB);
    assert_false(settings.isolated);

    assert_int_equal(settings_from_json(NULL, &settings, &err), 0);
    assert_int_equal(settings.max_body, 32 * MIB);
    assert_true(settings.isolated);

    AUTO_JSON json_t *wrong = parse("max_body: 1Mi");
    assert_int_equal(settings_from_json(wrong, &settings, &err), -EINVAL);
    assert_contains(err.message, "\"maxBody\"");
}

TEST(a_kind_is_found_as_people_type_it)
{
    const struct kind *kind = NULL;
    struct error err;
    assert_int_equal(kind_find("Secrets", &kind, &err), 0);
    assert_ptr_equal(kind, &kinds[KIND_SECRET]);
    assert_int_equal(kind_find("func", &kind, &err), -EINVAL);
    assert_contains(err.message, "did you mean \"functions\"");
    assert_null(suggest_nearest("unlike", (const char *[]){"deploy", "logs", NULL}));
}

TEST(a_merge_patch_leaves_its_target_alone)
{
    AUTO_JSON json_t *target = parse("{a: {b: 1, c: 2}, d: [1], e: 1}");
    AUTO_JSON json_t *before = json_deep_copy(target);
    AUTO_JSON json_t *patch = parse("{a: {b: ~, x: 3}, d: [2], e: {f: ~, g: 1}}");
    AUTO_JSON json_t *expected = parse("{a: {c: 2, x: 3}, d: [2], e: {g: 1}}");
    AUTO_JSON json_t *merged = patch_merge(target, patch);
    assert_true(json_equal(merged, expected));
    assert_true(json_equal(target, before));
}

TEST(every_term_of_a_selector_must_hold)
{
    AUTO_JSON json_t *labels = parse("{team: shop, tier: ''}");
    assert_true(selector_matches("", NULL));
    assert_true(selector_matches("team=shop, tier, !zone, zone!=a, tier=, team==shop", labels));
    assert_false(selector_matches("team=shop,zone", labels));
    assert_false(selector_matches("team!=shop", labels));
    assert_false(selector_matches("team=sho", labels));

    struct error err;
    assert_int_equal(selector_check("a=b,,c", &err), -EINVAL);
    assert_int_equal(selector_check("team in (a)", &err), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_meaning_become_one_value),
        cmocka_unit_test(a_fault_names_the_field_and_the_remedy),
        cmocka_unit_test(defaults_are_filled_in_on_reading),
        cmocka_unit_test(settings_are_checked_and_have_defaults),
        cmocka_unit_test(a_kind_is_found_as_people_type_it),
        cmocka_unit_test(a_merge_patch_leaves_its_target_alone),
        cmocka_unit_test(every_term_of_a_selector_must_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
