#include "model/links.h"

#include "model/specs.h"
#include "model/yaml.h"
#include "unit.h"

static struct error err;

static json_t *parse(const char *text)
{
    AUTO_YAML struct yaml_file file = {0};
    if (yaml_read("test", slice_of(text), &file, &err) < 0)
        fail_msg("%s", err.message);
    return json_incref(file.documents[0].value);
}

static void assert_json(const json_t *value, const char *text)
{
    AUTO_JSON json_t *expected = parse(text);
    assert_true(json_equal(value, expected));
}

TEST(a_link_can_hide_nothing_of_ours_and_lead_nowhere_else)
{
    static const char *const cases[][2] = {
        {"{/: /function}", "absolute path"},
        {"{app: /function}", "absolute path"},
        {"{/app/: /function}", "absolute path"},
        {"{//kaon: /function}", "absolute path"},
        {"{/app/../kaon: /function}", "absolute path"},
        {"{/kaon/runtime: /function}", "hide or change /kaon"},
        {"{/function: /secrets/a/b}", "hide or change /function"},
        {"{/usr/lib: /function}", "hide or change /usr"},
        {"{/var: /function}", "hide or change /var/run"},
        {"{/secrets: /configs/a/b}", "hide /secrets"},
        {"{/secrets/code: /function}", "only lead to a secret or a config"},
        {"{/a/b: /function, /a: /function}", "overlaps /a/b"},
        {"{/app: /}", "must be /function"},
        {"{/app: /state}", "must be /function"},
        {"{/app: /secrets/../run}", "must be /function"},
        {"{/app: /kaon/libraries/../..}", "must be /function"},
        {"{/app: /secrets/a/b/key}", "must be /function"},
    };
    static const struct schema schema = SPEC_LINKS(NULL);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *links = parse(cases[i][0]);
        json_t *tidy;
        struct fault fault;
        assert_int_equal(schema_check(&schema, links, &tidy, &fault), -EINVAL);
        if (!strstr(fault.error.message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], fault.error.message);
    }
}

TEST(a_style_adds_the_links_that_there_is_room_for)
{
    AUTO_JSON json_t *runtime =
        parse("spec: {byStyle: {old: {links: {/app: /function, /a/b: /function}, secretsIn: /}}}");
    AUTO_JSON json_t *object =
        parse("{metadata: {namespace: shop}, spec: {style: old, secrets: [db, tmp, app], "
              "links: {/a: /configs/shop/c, /secrets/db: /secrets/shop/db}}}");
    struct revision revision = revision_read(object);
    AUTO_JSON json_t *own = links_of_container(runtime, &revision);
    assert_json(own, "{/a: /configs/shop/c, /app: /function, /db: /secrets/shop/db}");
    assert_false(links_are_common(runtime, own));

    AUTO_JSON json_t *common = links_of_container(runtime, &(struct revision){.style = "old"});
    assert_json(common, "{/app: /function, /a/b: /function}");
    assert_true(links_are_common(runtime, common));
    assert_null(links_of_container(runtime, &(struct revision){.style = "event"}));
}

TEST(a_link_among_the_secrets_comes_with_them_and_replaces_none)
{
    AUTO_JSON json_t *files = parse("{secrets/shop/db/key: one, secrets/shop/db2/key: two}");
    AUTO_JSON json_t *object = parse(
        "spec: {links: {/configs/a/b: /secrets/shop/db, /secrets/shop/db: /secrets/shop/db}}");
    struct revision revision = revision_read(object);
    assert_int_equal(links_add_files(NULL, &revision, files, &err), 0);
    assert_json(files,
                "{secrets/shop/db/key: one, secrets/shop/db2/key: two, configs/a/b/key: one}");

    AUTO_JSON json_t *hiding = parse("spec: {links: {/secrets/shop/db2: /secrets/shop/db}}");
    revision = revision_read(hiding);
    assert_int_equal(links_add_files(NULL, &revision, files, &err), -EEXIST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_can_hide_nothing_of_ours_and_lead_nowhere_else),
        cmocka_unit_test(a_style_adds_the_links_that_there_is_room_for),
        cmocka_unit_test(a_link_among_the_secrets_comes_with_them_and_replaces_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
