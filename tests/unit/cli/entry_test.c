#include "cli/entry.h"

#include "unit.h"

static json_t *runtime(const char *name, const char *extension, const char *handler,
                       const char *created)
{
    return json_pack("{s{ss ss} s{s[s] ss}}", "metadata", "name", name, "creationTimestamp",
                     created, "spec", "extensions", extension, "handler", handler);
}

/* files has commas between them. Gives "RUNTIME HANDLER" or the error; the caller frees it. */
static char *entry_of(const char *files, const char *package_main, struct entry_wish wish)
{
    AUTO_JSON json_t *runtimes =
        json_pack("{so so so}", "node", runtime("node", ".js", "index.handler", "2030"), "pypy",
                  runtime("pypy", ".py", "main.handler", "2031"), "python",
                  runtime("python", ".py", "main.handler", "2030"));
    struct code code = {.path = "shop", .package_main = (char *)package_main};
    for (struct slice rest = slice_of(files); rest.length;)
        map_put(&code.files, slice_split(&rest, ','), &code);

    struct entry entry;
    struct error err;
    int r = entry_find(&code, runtimes, wish, &entry, &err);
    map_release(&code.files);
    if (r < 0)
        return xstrdup(err.message);
    AUTO_FREE char *handler = entry.handler;
    return xasprintf("%s %s", reference_of(entry.runtime).name, handler);
}

TEST(the_entry_point_is_told_from_the_files)
{
    static const struct {
        const char *files, *package_main;
        struct entry_wish wish;
        const char *expected;
    } cases[] = {
        {"hello.py", NULL, {0}, "python hello.handler"},
        {"hello.js", NULL, {0}, "node hello.handler"},
        {"main.py,static/index.js,util.py", NULL, {0}, "python main.handler"},
        {"index.js,setup.py", NULL, {0}, "node index.handler"},
        {"index.js,lib/app.js", "./lib/app.js", {0}, "node lib/app.handler"},
        {"lib/index.js,package.json", "lib/", {0}, "node lib/index.handler"},
        {"index.js,package.json", "gone.js", {0}, "node index.handler"},
        {"a.js,pkg/app.py", NULL, {.handler = "pkg.app.run"}, "python pkg.app.run"},
        {"main.py", NULL, {.runtime = "pypy"}, "pypy main.handler"},
        {"index.js,main.py", NULL, {.runtime = "node"}, "node index.handler"},
        {"index.js,main.py", NULL, {0}, "choose with --runtime"},
        {"lib/a.py,z.py", NULL, {0}, "python main.handler"},
        {"doc/a.txt,z.txt", NULL, {0}, "that a runtime knows: found z.txt, doc/a.txt"},
        {"main.py", NULL, {"python", "app.run"}, "looked for app.py, and found main.py"},
        {"main.py", NULL, {.handler = "run"}, "must be FILE.FUNCTION"},
        {"main.py", NULL, {.runtime = "pyhton"}, "did you mean \"python\"?"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *found = entry_of(cases[i].files, cases[i].package_main, cases[i].wish);
        assert_contains(found, cases[i].expected);
    }
}

TEST(a_name_is_made_from_the_path)
{
    static const char *const cases[][2] = {
        {"some/where/hello.py", "hello"},
        {"My Func.py", "my-func"},
        {"shop-main.TAR.GZ", "shop-main"},
        {"shop (1).zip", "shop-1"},
        {"my_fn/", "my_fn"},
        {"--a..b--.js", "a-b"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *name = code_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
    assert_null(code_name("関数.py"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_entry_point_is_told_from_the_files),
        cmocka_unit_test(a_name_is_made_from_the_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
