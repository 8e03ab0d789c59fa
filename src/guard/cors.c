#include "guard/cors.h"

#include "base/clock.h"

/* What the platform itself says in a response, which a page may always read. */
#define OWN_HEADERS                                                                    \
    "Kaon-Request-Id, Kaon-Error, Retry-After, RateLimit-Limit, RateLimit-Remaining, " \
    "RateLimit-Reset"

/* A star before a domain stands for one label or more, and by itself for any origin. */
static bool matches(struct slice pattern, struct slice origin)
{
    if (!memchr(pattern.data, '*', pattern.length))
        return slice_equal_nocase(pattern, origin);
    struct slice end = pattern, start = slice_split(&end, '*');
    if (origin.length <= start.length + end.length)
        return false;
    size_t end_at = origin.length - end.length;
    for (size_t i = start.length; start.length && i < end_at; i++)
        if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789-_.", http_lower(origin.data[i])))
            return false;
    return slice_equal_nocase(start, (struct slice){origin.data, start.length}) &&
           slice_equal_nocase(end, slice_skip(origin, end_at));
}

bool cors_allows_origin(const struct cors_rules *rules, struct slice origin)
{
    size_t i;
    const json_t *pattern;
    json_array_foreach(rules->origins, i, pattern)
        if (matches(slice_of(json_string_value(pattern)), origin))
            return true;
    return false;
}

struct slice cors_preflight_method(const struct http_request *request)
{
    if (!slice_equal(request->method, SLICE("OPTIONS")) ||
        !http_request_header(request, SLICE("origin")).data)
        return (struct slice){0};
    return http_request_header(request, SLICE("access-control-request-method"));
}

/* No list allows everything. */
static bool allows(const json_t *list, struct slice item)
{
    return !list || guards_list_has(list, SLICE("*")) || guards_list_has(list, item);
}

/* False if the request's origin is not allowed. */
static bool preset_origin(const struct cors_rules *rules, struct http_request *request)
{
    if (guards_list_has(rules->origins, SLICE("*"))) {
        http_response_preset(request, SLICE("Access-Control-Allow-Origin"), SLICE("*"));
        return true;
    }
    /* Also without an Origin, or a cache would give this answer to a request that has one. */
    http_response_preset(request, SLICE("Vary"), SLICE("Origin"));
    struct slice origin = http_request_header(request, SLICE("origin"));
    if (!cors_allows_origin(rules, origin))
        return false;
    http_response_preset(request, SLICE("Access-Control-Allow-Origin"), origin);
    if (rules->credentials)
        http_response_preset(request, SLICE("Access-Control-Allow-Credentials"), SLICE("true"));
    return true;
}

void cors_preset(const struct cors_rules *rules, struct http_request *request)
{
    if (!preset_origin(rules, request))
        return;
    AUTO_BUFFER struct buffer exposed = {0};
    size_t i;
    const json_t *name;
    json_array_foreach(rules->expose, i, name)
        buffer_printf(&exposed, "%s, ", json_string_value(name));
    buffer_append(&exposed, SLICE(OWN_HEADERS));
    http_response_preset(request, SLICE("Access-Control-Expose-Headers"), buffer_slice(&exposed));
}

/* The first of the names that is not allowed; empty if all are. */
static struct slice find_refused_header(const struct cors_rules *rules, struct slice names)
{
    while (names.length) {
        struct slice name = slice_trim(slice_split(&names, ','));
        if (name.length && !allows(rules->headers, name))
            return name;
    }
    return (struct slice){0};
}

static void refuse(struct http_request *request, const char *what, struct slice which)
{
    http_respond_problem(request, 403, "the route's CORS rules do not allow the %s %.*s", what,
                         SLICE_ARGS(which));
}

void cors_answer_preflight(const struct cors_rules *rules, struct http_request *request)
{
    struct slice origin = http_request_header(request, SLICE("origin"));
    struct slice method = cors_preflight_method(request);
    struct slice names = http_request_header(request, SLICE("access-control-request-headers"));
    struct slice refused = find_refused_header(rules, names);
    if (!cors_allows_origin(rules, origin)) {
        refuse(request, "origin", origin);
    } else if (!allows(rules->methods, method)) {
        refuse(request, "method", method);
    } else if (refused.length) {
        refuse(request, "header", refused);
    } else {
        preset_origin(rules, request);
        http_response_begin(request, 204);
        http_response_header(request, SLICE("Access-Control-Allow-Methods"), method);
        if (names.length)
            http_response_header(request, SLICE("Access-Control-Allow-Headers"), names);
        AUTO_FREE char *age = xasprintf("%jd", (intmax_t)(rules->max_age_ms / SECOND_MS));
        http_response_header(request, SLICE("Access-Control-Max-Age"), slice_of(age));
        http_response_header(
            request, SLICE("Vary"),
            SLICE("Access-Control-Request-Method, Access-Control-Request-Headers"));
        http_response_body(request, 0);
        http_response_end(request);
    }
}

bool cors_owns_header(struct slice name)
{
    struct slice prefix = SLICE("access-control-");
    return slice_equal_nocase((struct slice){name.data, MIN(name.length, prefix.length)}, prefix);
}
