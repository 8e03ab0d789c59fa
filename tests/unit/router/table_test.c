#include "router/table.h"

#include "unit.h"

enum { MOST_ROUTES = 10000 };

struct world {
    struct route_table *table;
    struct route *routes[MOST_ROUTES];
    size_t count;
    struct route_match match;
};

static struct world *world_new(void)
{
    struct world *world = xcalloc(1, sizeof *world);
    world->table = route_table_new();
    return world;
}

static void remove_route(struct world *world, size_t index)
{
    route_table_remove(world->table, world->routes[index]);
    route_free(world->routes[index]);
    world->routes[index] = world->routes[--world->count];
}

static void world_free(struct world **world)
{
    while ((*world)->count)
        remove_route(*world, (*world)->count - 1);
    route_table_free((*world)->table);
    free(*world);
}

#define AUTO_WORLD CLEANUP(world_free)

/* kind is "path" or "prefix"; host and method may be NULL. */
static struct route *add(struct world *world, const char *kind, const char *path, const char *host,
                         const char *method)
{
    AUTO_JSON json_t *config =
        json_pack("{s:s, s:s*, s:[s*]}", kind, path, "host", host, "methods", method);
    struct route *route = NULL;
    struct error err;
    if (route_parse(config, &route, &err) < 0)
        fail_msg("%s", err.message);
    route_table_add(world->table, route, route);
    return world->routes[world->count++] = route;
}

static enum route_outcome match(struct world *world, const char *host, const char *method,
                                const char *path)
{
    return route_table_match(world->table, slice_of(host), slice_of(method), slice_of(path),
                             &world->match);
}

static const void *found(struct world *world, const char *host, const char *method,
                         const char *path)
{
    return match(world, host, method, path) == ROUTE_FOUND ? world->match.value : NULL;
}

TEST(an_escaped_slash_stays_in_its_segment)
{
    AUTO_WORLD struct world *world = world_new();
    add(world, "prefix", "/files/{name}/{v}", NULL, NULL);
    assert_non_null(found(world, "", "GET", "/%66iles/q1%2freport/a+b&c/x%20y/"));
    assert_true(slice_equal(world->match.params, SLICE("name=q1%2Freport&v=a%2Bb%26c")));
    assert_true(slice_equal(world->match.below, SLICE("/x%20y/")));
    assert_null(found(world, "", "GET", "/files%2Fa/b"));
}

TEST(the_rest_of_a_path_goes_between_templates_and_prefixes)
{
    AUTO_WORLD struct world *world = world_new();
    const struct route *prefix = add(world, "prefix", "/f", NULL, NULL);
    const struct route *rest = add(world, "path", "/f/{file...}", NULL, NULL);
    const struct route *styles = add(world, "path", "/f/{file...:.+[.]css}", NULL, NULL);
    const struct route *one = add(world, "path", "/f/{id:[0-9]+}", NULL, NULL);
    assert_ptr_equal(found(world, "", "GET", "/f"), prefix);
    assert_ptr_equal(found(world, "", "GET", "/f/7"), one);
    assert_ptr_equal(found(world, "", "GET", "/f/a/b%2Ecss"), styles);
    assert_ptr_equal(found(world, "", "GET", "/f/"), rest);
    assert_true(slice_equal(world->match.params, SLICE("file=")));
    assert_ptr_equal(found(world, "", "GET", "/f/7/a%20b/"), rest);
    assert_true(slice_equal(world->match.params, SLICE("file=7%2Fa%20b%2F")));
    assert_int_equal(world->match.below.length, 0);

    AUTO_FREE char *prefix_key = route_key(prefix), *rest_key = route_key(rest);
    assert_string_not_equal(prefix_key, rest_key);
}

TEST(no_spelling_of_dots_gets_through)
{
    AUTO_WORLD struct world *world = world_new();
    add(world, "prefix", "/", NULL, NULL);
    const char *paths[] = {"/..", "/a/./b", "/a/%2e%2E/b", "/a/..%2Fb", "/a/b%2f..", "/a/..\\b"};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        assert_int_equal(match(world, "", "GET", paths[i]), ROUTE_DOT_SEGMENT);
    assert_int_equal(match(world, "", "GET", "/a%2"), ROUTE_BAD_ESCAPE);
    assert_int_equal(match(world, "", "GET", "/a%00"), ROUTE_BAD_ESCAPE);
    assert_non_null(found(world, "", "GET", "/.well-known/a..b/..."));
}

TEST(hosts_match_without_case_and_port_unless_one_is_named)
{
    AUTO_WORLD struct world *world = world_new();
    const struct route *any = add(world, "path", "/a", NULL, NULL);
    const struct route *named = add(world, "prefix", "/", "a.example", NULL);
    const struct route *ported = add(world, "prefix", "/", "a.example:81", NULL);
    const struct route *six = add(world, "prefix", "/", "[::1]", NULL);
    assert_ptr_equal(found(world, "A.Example.:80", "GET", "/a"), named);
    assert_ptr_equal(found(world, "a.example:81", "GET", "/a"), ported);
    assert_ptr_equal(found(world, "[::1]:81", "GET", "/a"), six);
    assert_ptr_equal(found(world, "b.a.example", "GET", "/a"), any);
    assert_ptr_equal(found(world, "", "GET", "/a"), any);
}

TEST(a_wrong_method_lists_the_right_ones)
{
    AUTO_WORLD struct world *world = world_new();
    const struct route *get = add(world, "path", "/a", NULL, "GET");
    add(world, "prefix", "/", NULL, "PUT");
    add(world, "path", "/b", NULL, "PATCH");
    assert_int_equal(match(world, "", "POST", "/a"), ROUTE_WRONG_METHOD);
    assert_true(slice_equal(world->match.allow, SLICE("GET, HEAD, PUT")));

    assert_ptr_equal(found(world, "", "HEAD", "/a"), get);
    const struct route *head = add(world, "path", "/a", NULL, "HEAD");
    assert_ptr_equal(found(world, "", "HEAD", "/a"), head);
}

TEST(a_path_may_be_deeper_than_any_route)
{
    AUTO_WORLD struct world *world = world_new();
    AUTO_BUFFER struct buffer path = {0};
    for (int i = 0; i < ROUTE_MAX_SEGMENTS; i++)
        buffer_append(&path, SLICE("/a"));
    const struct route *exact = add(world, "path", buffer_string(&path), NULL, NULL);
    const struct route *prefix = add(world, "prefix", buffer_string(&path), NULL, NULL);
    assert_ptr_equal(found(world, "", "GET", buffer_string(&path)), exact);
    buffer_append(&path, SLICE("/b/c/d"));
    assert_ptr_equal(found(world, "", "GET", buffer_string(&path)), prefix);
    assert_true(slice_equal(world->match.below, SLICE("/b/c/d")));
}

TEST(ten_thousand_routes_are_each_found)
{
    AUTO_WORLD struct world *world = world_new();
    for (int i = 0; i < MOST_ROUTES; i++) {
        AUTO_FREE char *path = xasprintf("/f%d/{id:[0-9]+}", i);
        add(world, i % 2 ? "path" : "prefix", path, NULL, NULL);
    }
    for (int i = 0; i < MOST_ROUTES; i++) {
        AUTO_FREE char *path = xasprintf("/f%d/7", i);
        assert_ptr_equal(found(world, "", "GET", path), world->routes[i]);
    }
}

TEST(too_many_rival_regexes_are_an_error_not_a_miss)
{
    AUTO_WORLD struct world *world = world_new();
    for (int i = 0; i <= ROUTE_MAX_REGEX_TRIES; i++) {
        assert_int_equal(match(world, "", "GET", "/none"), ROUTE_NOT_FOUND);
        AUTO_FREE char *path = xasprintf("/{id:n%d}", i);
        add(world, "path", path, NULL, NULL);
    }
    assert_int_equal(match(world, "", "GET", "/none"), ROUTE_TOO_COSTLY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_escaped_slash_stays_in_its_segment),
        cmocka_unit_test(the_rest_of_a_path_goes_between_templates_and_prefixes),
        cmocka_unit_test(no_spelling_of_dots_gets_through),
        cmocka_unit_test(hosts_match_without_case_and_port_unless_one_is_named),
        cmocka_unit_test(a_wrong_method_lists_the_right_ones),
        cmocka_unit_test(a_path_may_be_deeper_than_any_route),
        cmocka_unit_test(ten_thousand_routes_are_each_found),
        cmocka_unit_test(too_many_rival_regexes_are_an_error_not_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
