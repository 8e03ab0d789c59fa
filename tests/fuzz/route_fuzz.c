/* Route templates, and the paths that are matched against them. The input has five lines:
 *
 *     the route's path, or its prefix if "*" comes first
 *     the route's host
 *     the route's method
 *     a request's path
 *     a request's host */
#include "base/text.h"
#include "fuzz.h"
#include "http/percent.h"
#include "router/table.h"

static json_t *take_config(struct slice *input)
{
    struct slice place = slice_split(input, '\n'), host = slice_split(input, '\n');
    struct slice method = slice_split(input, '\n');
    bool is_prefix = slice_starts_with(place, SLICE("*"));
    json_t *config = json_pack("{soso}", is_prefix ? "prefix" : "path",
                               json_text(slice_skip(place, is_prefix)), "host", json_text(host));
    if (method.length)
        json_object_set_new(config, "methods", json_pack("[o]", json_text(method)));
    return config;
}

static void check_match(const struct route *route, struct slice path, struct route_match *match)
{
    REQUIRE(match->route == route);
    REQUIRE(route->prefix || match->below.length == 0);
    REQUIRE_SAME(match->below, slice_skip(path, path.length - match->below.length));

    /* No caller can add a variable, or climb out from under a prefix. */
    for (struct slice rest = match->params; rest.length;) {
        struct slice pair = slice_split(&rest, '&'), name = slice_split(&pair, '=');
        AUTO_FREE char *template = xasprintf("{%.*s", SLICE_ARGS(name));
        REQUIRE(route->outline && strstr(route->outline, template));
    }
    for (size_t i = 0; i < match->params.length; i++)
        REQUIRE(match->params.data[i] > ' ' && match->params.data[i] < 0x7f);
    AUTO_BUFFER struct buffer decoded = {0};
    REQUIRE(percent_decode(path, &decoded) == 0);
    REQUIRE(!route_segment_has_dots(buffer_slice(&decoded)));
}

/* A route with no variables takes the path that it is drawn as. */
static void check_drawing(struct route_table *table, const struct route *route, struct slice host,
                          struct slice method)
{
    AUTO_FREE char *drawn = route_draw(route);
    struct route_match match;
    if (!route->outline)
        REQUIRE(route_table_match(table, host, method, slice_of(drawn), &match) == ROUTE_FOUND);
}

bool fuzz_target(struct slice input)
{
    AUTO_JSON json_t *config = take_config(&input);
    struct route *route = NULL;
    struct error err;
    const char *key;
    int r = route_parse(config, &route, &err);
    REQUIRE(r == route_check(config, &key, &err));
    if (r < 0)
        return false;
    REQUIRE(route_intrudes_on(route, route) && route_shares_method(route, route));
    free(route_key(route));

    struct route_table *table = route_table_new();
    route_table_add(table, route, NULL);
    struct slice method = slice_of(route->method_count ? route->methods[0] : "GET");
    check_drawing(table, route, slice_of(json_text_at(config, "host", "")), method);

    AUTO_FREE char *path = fuzz_take_line(&input);
    struct route_match match;
    if (path[0] == '/' &&
        route_table_match(table, input, method, slice_of(path), &match) == ROUTE_FOUND)
        check_match(route, slice_of(path), &match);

    route_table_remove(table, route);
    route_table_free(table);
    route_free(route);
    return true;
}
