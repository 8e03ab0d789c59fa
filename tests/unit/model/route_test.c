#include "model/route.h"

#include "unit.h"

static int parse(const char *text, struct route **ret, struct error *err)
{
    AUTO_JSON json_t *config = json_loads(text, 0, NULL);
    assert_non_null(config);
    return route_parse(config, ret, err);
}

static void free_route(struct route **route)
{
    route_free(*route);
}

#define AUTO_ROUTE CLEANUP(free_route)

static struct route *valid(const char *text)
{
    struct route *route = NULL;
    struct error err;
    if (parse(text, &route, &err) < 0)
        fail_msg("%s: %s", text, err.message);
    return route;
}

static bool conflict(const char *first, const char *second)
{
    AUTO_ROUTE struct route *a = valid(first), *b = valid(second);
    AUTO_FREE char *key_a = route_key(a), *key_b = route_key(b);
    return strcmp(key_a, key_b) == 0 && route_shares_method(a, b);
}

TEST(every_part_is_read)
{
    AUTO_ROUTE struct route *route =
        valid("{\"prefix\": \"/a%20b/{x}/{y:[^/]{2}}/\", \"host\": \"API.example.:8080\","
              "\"methods\": [\"get\", \"POST\", \"GET\"], \"stripPrefix\": true}");
    assert_true(route->prefix && route->strip_prefix && !route->cloud_events);
    assert_string_equal(route->host, "api.example:8080");
    assert_int_equal(route->segment_count, 3);
    assert_string_equal(route->segments[0].literal, "a b");
    assert_string_equal(route->segments[1].name, "x");
    assert_string_equal(route->segments[2].regex, "[^/]{2}");
    assert_int_equal(route->method_count, 2);
    assert_string_equal(route->methods[0], "GET");
}

TEST(a_fault_is_named)
{
    const char *cases[][2] = {
        {"{}", "needs a path or a prefix"},
        {"{\"prefix\": true}", "needs a path or a prefix"},
        {"{\"path\": \"/a\", \"prefix\": \"/b\"}", "not both"},
        {"{\"path\": \"a\"}", "must start with /"},
        {"{\"path\": \"/a//b\"}", "segment is empty"},
        {"{\"path\": \"/a/%2e%2E\"}", "cannot be segments"},
        {"{\"path\": \"/a?b\"}", "no query"},
        {"{\"path\": \"/a%\"}", "two hex digits"},
        {"{\"path\": \"/a\\n\"}", "control character"},
        {"{\"path\": \"/{a\"}", "never closed"},
        {"{\"path\": \"/{a}.png\"}", "whole segment"},
        {"{\"path\": \"/x{a}\"}", "whole segment"},
        {"{\"path\": \"/{a...}/b\"}", "must be the last segment"},
        {"{\"prefix\": \"/{a...}\"}", "not a prefix"},
        {"{\"path\": \"/{a}/{a...:.+}\"}", "appears twice"},
        {"{\"path\": \"/{}\"}", "variable's name"},
        {"{\"path\": \"/{a}/{a}\"}", "appears twice"},
        {"{\"path\": \"/{a:}\"}", "is empty"},
        {"{\"path\": \"/{a:[}\"}", "regex of {a} is invalid"},
        {"{\"path\": \"/\", \"host\": \"*.a\"}", "the host must be"},
        {"{\"path\": \"/\", \"host\": \"a:b\"}", "port"},
        {"{\"path\": \"/\", \"methods\": [\"GTE\"]}", "\"GTE\" is not an HTTP method"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct route *route;
        struct error err;
        assert_int_equal(parse(cases[i][0], &route, &err), -EINVAL);
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(routes_conflict_only_if_they_match_the_same_requests)
{
    assert_true(conflict("{\"path\": \"/{a}/%62\"}", "{\"path\": \"/{z}/b\"}"));
    assert_true(conflict("{\"prefix\": \"/a/\"}", "{\"path\": \"/a\", \"prefix\": true}"));
    assert_true(conflict("{\"path\": \"/\", \"methods\": [\"GET\"]}", "{\"path\": \"/\"}"));
    assert_false(conflict("{\"path\": \"/a\"}", "{\"prefix\": \"/a\"}"));
    assert_false(conflict("{\"path\": \"/a\"}", "{\"path\": \"/a/\"}"));
    assert_false(conflict("{\"path\": \"/a/b\"}", "{\"path\": \"/a%2Fb\"}"));
    assert_false(conflict("{\"path\": \"/{a}\"}", "{\"path\": \"/:\"}"));
    assert_false(conflict("{\"path\": \"/{a}\"}", "{\"path\": \"/{a:x}\"}"));
    assert_false(conflict("{\"path\": \"/\"}", "{\"path\": \"/\", \"host\": \"a\"}"));
    assert_false(conflict("{\"path\": \"/\", \"methods\": [\"GET\"]}",
                          "{\"path\": \"/\", \"methods\": [\"PUT\"]}"));
}

TEST(a_regex_matches_whole_segments_and_gives_up_on_hard_ones)
{
    AUTO_ROUTE struct route *route = valid("{\"path\": \"/{a:x|xy}/{b:(a+)+b|a+c}/{c:.}\"}");
    assert_true(route_pattern_matches(route->segments[0].pattern, SLICE("xy")));
    assert_false(route_pattern_matches(route->segments[0].pattern, SLICE("xyz")));
    assert_false(route_pattern_matches(route->segments[0].pattern, SLICE("x\n")));
    assert_true(route_pattern_matches(route->segments[1].pattern, SLICE("aac")));
    assert_false(route_pattern_matches(route->segments[1].pattern,
                                       SLICE("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaac")));
    assert_true(route_pattern_matches(route->segments[2].pattern, SLICE("é")));
    assert_false(route_pattern_matches(route->segments[2].pattern, SLICE("\xff")));
}

static void a_route_intrudes_if_it_could_match_what_another_takes(void **fixture)
{
    (void)fixture;
    static const struct {
        const char *route, *held;
        bool intrudes;
    } cases[] = {
        {"{\"path\": \"/shop/login\"}", "{\"prefix\": \"/shop\"}", true},
        {"{\"prefix\": \"/\"}", "{\"path\": \"/shop\"}", true},
        {"{\"path\": \"/a/7\"}", "{\"path\": \"/a/{id}\"}", true},
        {"{\"path\": \"/a/b/c\"}", "{\"path\": \"/a/{rest...}\"}", true},
        {"{\"path\": \"/%61\"}", "{\"path\": \"/a\"}", true},
        {"{\"path\": \"/a\", \"host\": \"example.com\"}", "{\"path\": \"/a\"}", true},
        {"{\"path\": \"/a\", \"host\": \"Example.com.:443\"}",
         "{\"path\": \"/a\", \"host\": \"example.com\"}", true},
        {"{\"prefix\": \"/shops\"}", "{\"prefix\": \"/shop\"}", false},
        {"{\"path\": \"/a/b\"}", "{\"path\": \"/a\"}", false},
        {"{\"path\": \"/a\"}", "{\"prefix\": \"/\", \"host\": \"example.com\"}", false},
        {"{\"path\": \"/a\", \"host\": \"a.example.com\"}",
         "{\"path\": \"/a\", \"host\": \"b.example.com\"}", false},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ROUTE struct route *route = valid(cases[i].route), *held = valid(cases[i].held);
        if (route_intrudes_on(route, held) != cases[i].intrudes)
            fail_msg("%s on %s", cases[i].route, cases[i].held);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_is_read),
        cmocka_unit_test(a_fault_is_named),
        cmocka_unit_test(routes_conflict_only_if_they_match_the_same_requests),
        cmocka_unit_test(a_regex_matches_whole_segments_and_gives_up_on_hard_ones),
        cmocka_unit_test(a_route_intrudes_if_it_could_match_what_another_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
