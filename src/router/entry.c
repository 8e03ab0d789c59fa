#include "router/entry.h"

#include "http/percent.h"
#include "router/call.h"

static void respond_not_found(struct http_request *request, const char *detail)
{
    problem_begin(request, PROBLEM_NOT_FOUND);
    http_response_problem(request, detail, NULL);
}

static void respond_unmatched(struct http_request *request, enum route_outcome outcome,
                              const struct route_match *match)
{
    switch (outcome) {
    case ROUTE_WRONG_METHOD:
        http_response_begin(request, 405);
        http_response_header(request, SLICE("Allow"), match->allow);
        http_response_problem(request, "the route does not take this method", NULL);
        break;
    case ROUTE_BAD_ESCAPE:
        http_respond_problem(request, 400,
                             "a %% in the path must be followed by two hex digits other than 00");
        break;
    case ROUTE_DOT_SEGMENT:
        http_respond_problem(request, 400, "the path holds a \".\" or \"..\" segment");
        break;
    case ROUTE_TOO_COSTLY:
        http_respond_problem(request, 500, "more than %d route regexes compete for this path",
                             ROUTE_MAX_REGEX_TRIES);
        break;
    default:
        respond_not_found(request, "no route matches this host and path");
    }
}

void entry_public(struct http_request *request, void *arg)
{
    struct router *router = arg;
    struct route_match match;
    enum route_outcome outcome = route_table_match(router->catalog.routes, request->host,
                                                   request->method, request->path, &match);
    if (outcome != ROUTE_FOUND) {
        respond_unmatched(request, outcome, &match);
        return;
    }

    const struct trigger *trigger = match.value;
    struct function *function = catalog_find(&router->catalog, &trigger->function);
    if (!function) {
        respond_not_found(request, "the route's function, or that revision of it, does not exist");
        return;
    }
    struct origin origin = {
        .cloud_events = match.route->cloud_events,
        .path = match.route->strip_prefix ? match.below : request->path,
        .trigger = slice_of(trigger->name),
        .params = match.params,
    };
    call_start(router, request, function, trigger->function.revision, &origin);
}

/* Takes "/SEGMENT" from the front of *path, and returns the segment. */
static struct slice take_segment(struct slice *path)
{
    struct slice rest = slice_skip(*path, 1);
    struct slice segment = slice_split(&rest, '/');
    *path = slice_skip(*path, segment.length + 1);
    return segment;
}

static bool take_word(struct slice *path, struct slice word)
{
    return slice_equal(take_segment(path), word);
}

/* Leaves in *path what the function is to see. The caller frees ret->key. */
static int parse_invocation(struct slice *path, struct function_reference *ret)
{
    if (!take_word(path, SLICE("v1")) || !take_word(path, SLICE("namespaces")))
        return -EINVAL;
    struct slice namespace = take_segment(path);
    AUTO_BUFFER struct buffer name = {0};
    if (!take_word(path, SLICE("functions")) || percent_decode(take_segment(path), &name) < 0 ||
        !take_word(path, SLICE("invoke")))
        return -EINVAL;
    return function_reference_parse(namespace, buffer_slice(&name), ret);
}

static void respond_no_function(struct http_request *request,
                                const struct function_reference *reference)
{
    AUTO_BUFFER struct buffer detail = {0};
    buffer_printf(&detail, "there is no function %s", reference->key);
    if (reference->revision)
        buffer_printf(&detail, " with a revision %lld", (long long)reference->revision);
    respond_not_found(request, buffer_string(&detail));
}

void entry_invoke(struct http_request *request, void *arg)
{
    struct router *router = arg;
    if (!http_request_has_token(request, router->role->admin_token) &&
        !http_request_has_token(request, router->role->role_token)) {
        http_response_begin(request, 401);
        http_response_header(request, SLICE("WWW-Authenticate"), SLICE("Bearer"));
        http_response_problem(request, "a valid bearer token is needed", NULL);
        return;
    }

    struct origin origin = {.authenticated = true, .path = request->path};
    struct function_reference reference;
    if (parse_invocation(&origin.path, &reference) < 0) {
        respond_not_found(request, "expected /v1/namespaces/NS/functions/NAME[@REVISION]/invoke");
        return;
    }
    struct function *function = catalog_find(&router->catalog, &reference);
    if (function)
        call_start(router, request, function, reference.revision, &origin);
    else
        respond_no_function(request, &reference);
    free(reference.key);
}
