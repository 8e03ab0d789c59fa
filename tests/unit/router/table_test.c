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

/* The rules as the manual states them, applied to every route in turn. */

static bool fits(const struct route *route, const char *host, const char *path)
{
    if (route->host && strcmp(route->host, host) != 0)
        return false;
    for (size_t i = 0; i < route->segment_count; i++) {
        if (*path++ != '/')
            return false;
        const struct route_segment *segment = &route->segments[i];
        struct slice text = {path, strcspn(path, "/")};
        path += text.length;
        if (segment->literal ? !slice_equal(text, slice_of(segment->literal)) : text.length == 0)
            return false;
        if (segment->pattern && !route_pattern_matches(segment->pattern, text))
            return false;
    }
    if (route->rest && route->rest->pattern)
        return *path && route_pattern_matches(route->rest->pattern, slice_of(path + 1));
    return route->rest ? *path != '\0' : route->prefix || *path == '\0';
}

/* Text that sorts as precedence does, the winner first. */
static char *rank(const struct route *route)
{
    struct buffer text = {0};
    buffer_append_byte(&text, route->host ? 'a' : 'b');
    for (size_t i = 0; i < route->segment_count; i++)
        buffer_append_byte(&text, route->segments[i].literal ? 'a' : 'b');
    buffer_append_byte(&text, route->rest ? 'd' : route->prefix ? 'e' : 'c');
    for (size_t i = 0; i < route->segment_count + (route->rest != NULL); i++)
        buffer_printf(&text, "%s ", route->segments[i].regex ? route->segments[i].regex : "~");
    return buffer_take(&text);
}

static void compare_with_the_rules(struct world *world, const char *host, const char *method,
                                   const char *path)
{
    AUTO_FREE char *best = NULL;
    enum route_outcome expected = ROUTE_NOT_FOUND;
    for (size_t i = 0; i < world->count; i++) {
        const struct route *route = world->routes[i];
        if (!fits(route, host, path))
            continue;
        expected = ROUTE_WRONG_METHOD;
        AUTO_FREE char *its = rank(route);
        bool allowed = route->method_count == 0 || route_names_method(route, slice_of(method));
        if (allowed && (!best || strcmp(its, best) < 0))
            replace_string(&best, its);
    }
    assert_int_equal(match(world, host, method, path), best ? ROUTE_FOUND : expected);
    if (best) {
        AUTO_FREE char *chosen = rank(world->match.route);
        assert_true(fits(world->match.route, host, path));
        assert_string_equal(chosen, best);
    }
}

#define PICK(seed, ...)                                     \
    ({                                                      \
        const char *choices[] = {__VA_ARGS__};              \
        choices[(size_t)rand_r(seed) % ARRAY_LEN(choices)]; \
    })

static void add_random_route(struct world *world, unsigned *seed)
{
    AUTO_BUFFER struct buffer path = {0};
    for (int i = rand_r(seed) % 4; i > 0; i--) {
        const char *regex = PICK(seed, NULL, NULL, NULL, "", ":[0-9]+", ":[a1]");
        if (regex)
            buffer_printf(&path, "/{v%d%s}", i, regex);
        else
            buffer_printf(&path, "/%s", PICK(seed, "a", "b", "1"));
    }
    const char *kind = PICK(seed, "path", "path", "prefix");
    if (strcmp(kind, "path") == 0 && rand_r(seed) % 4 == 0)
        buffer_printf(&path, "/{rest...%s}", PICK(seed, "", ":a.*", ":.*/1"));
    else if (path.length == 0 || rand_r(seed) % 8 == 0)
        buffer_append_byte(&path, '/');
    const char *host = PICK(seed, NULL, NULL, "x", "y");
    add(world, kind, buffer_string(&path), host, PICK(seed, NULL, "GET", "PUT", "POST"));
}

TEST(it_agrees_with_the_rules_while_routes_come_and_go)
{
    const char *given = getenv("KAON_TEST_SEED");
    unsigned seed = given ? (unsigned)strtoul(given, NULL, 10) : 1;
    print_message("KAON_TEST_SEED=%u\n", seed);

    AUTO_WORLD struct world *world = world_new();
    for (int step = 0; step < 20000; step++) {
        if ((size_t)rand_r(&seed) % 80 < world->count)
            remove_route(world, (size_t)rand_r(&seed) % world->count);
        else
            add_random_route(world, &seed);

        AUTO_BUFFER struct buffer path = {0};
        for (int i = rand_r(&seed) % 4; i >= 0; i--)
            buffer_printf(&path, "/%s", PICK(&seed, "a", "b", "1", "22", ""));
        const char *host = PICK(&seed, "x", "y", "z");
        compare_with_the_rules(world, host, PICK(&seed, "GET", "PUT", "DELETE"),
                               buffer_string(&path));
    }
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
        cmocka_unit_test(it_agrees_with_the_rules_while_routes_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
