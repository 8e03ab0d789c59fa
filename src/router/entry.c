#include "router/entry.h"

#include "base/text.h"
#include "http/percent.h"
#include "model/caller.h"
#include "model/cloudevent.h"
#include "model/routes_pass.h"
#include "router/call.h"
#include "router/callers.h"
#include "router/passage.h"
#include "router/refusals.h"

enum { MAX_DEPTH = 16 };

static void respond_problem(struct http_request *request, enum problem_kind kind,
                            const char *detail)
{
    problem_begin(request, kind);
    http_response_problem(request, detail, NULL);
}

static void respond_not_found(struct http_request *request, const char *detail)
{
    respond_problem(request, PROBLEM_NOT_FOUND, detail);
}

/* Returns the status. */
static int respond_unmatched(struct http_request *request, enum route_outcome outcome,
                             const struct route_match *match)
{
    switch (outcome) {
    case ROUTE_WRONG_METHOD:
        http_response_begin(request, 405);
        http_response_header(request, SLICE("Allow"), match->allow);
        http_response_problem(request, "the route does not take this method", NULL);
        return 405;
    case ROUTE_BAD_ESCAPE:
        http_respond_problem(request, 400,
                             "a %% in the path must be followed by two hex digits other than 00");
        return 400;
    case ROUTE_DOT_SEGMENT:
        http_respond_problem(request, 400, "the path holds a \".\" or \"..\" segment");
        return 400;
    case ROUTE_TOO_COSTLY:
        http_respond_problem(request, 500, "more than %d route regexes compete for this path",
                             ROUTE_MAX_REGEX_TRIES);
        return 500;
    default:
        respond_not_found(request, "no route matches this host and path");
        return 404;
    }
}

static bool is_structured(const struct http_request *request)
{
    return cloudevent_is_structured(http_request_header(request, SLICE("content-type")));
}

/* False if the request has been answered. namespace is the only one allowed, or NULL. */
static bool stays_within(struct http_request *request, const struct function_reference *reference,
                         const char *namespace)
{
    struct slice key = slice_of(reference->key);
    if (!namespace || slice_equal(slice_split(&key, '/'), slice_of(namespace)))
        return true;
    http_respond_problem(request, 403, "a function can only call those of its own namespace, %s",
                         namespace);
    return false;
}

static void call_next_share(struct router *router, struct http_request *request,
                            struct trigger *trigger, const struct origin *origin)
{
    const struct function_reference *reference = trigger_take_turn(trigger);
    struct function *function = catalog_find(&router->catalog, reference);
    if (!function) {
        respond_not_found(request, "the route's function, or that revision of it, does not exist");
        refusals_count(&trigger->refusals, 404);
    } else if (!call_start(router, request, function, reference->revision, origin)) {
        refusals_count(&trigger->refusals, 413);
    }
}

static void follow_route(struct router *router, struct http_request *request, const char *namespace)
{
    if (passage_answer_preflight(router, request))
        return;
    struct route_match match;
    enum route_outcome outcome = route_table_match(router->catalog.routes, request->host,
                                                   request->method, request->path, &match);
    if (outcome != ROUTE_FOUND) {
        refusals_count(&router->unmatched, respond_unmatched(request, outcome, &match));
        return;
    }

    struct trigger *trigger = match.value;
    passage_greet(trigger, request);
    if (trigger->paused) {
        respond_problem(request, PROBLEM_UNAVAILABLE, "the route is paused");
        refusals_count(&trigger->refusals, 503);
        return;
    }
    if (!stays_within(request, &trigger->shares[0].function, namespace)) {
        refusals_count(&trigger->refusals, 403);
        return;
    }
    struct origin origin = {
        .cloud_events = match.route->cloud_events,
        .structured = match.route->cloud_events && is_structured(request),
        .path = match.route->strip_prefix ? match.below : request->path,
        .trigger = slice_of(trigger->name),
        .params = match.params,
        .route = match.route,
        .outline = match.route->outline,
        .stripped = match.route->strip_prefix,
        .proxies = namespace ? NULL : router->proxies,
    };
    if (trigger->guard)
        passage_start(router, request, trigger->guard, &origin, call_next_share);
    else
        call_next_share(router, request, trigger, &origin);
}

void entry_public(struct http_request *request, void *arg)
{
    follow_route(arg, request, NULL);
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

static struct slice namespace_in(struct slice invocation)
{
    take_segment(&invocation);
    take_segment(&invocation);
    return take_segment(&invocation);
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

struct callee {
    struct function *function;
    int64_t revision;
};

/* False if the request has been answered. namespace is the only one allowed, or NULL. */
static bool find_callee(struct router *router, struct http_request *request, const char *namespace,
                        struct origin *origin, struct callee *ret)
{
    struct function_reference reference;
    if (parse_invocation(&origin->path, &reference) < 0) {
        respond_not_found(request, "expected /v1/namespaces/NS/functions/NAME[@REVISION]/invoke");
        return false;
    }
    AUTO_FREE char *key = reference.key;
    if (!stays_within(request, &reference, namespace))
        return false;
    *ret = (struct callee){catalog_find(&router->catalog, &reference), reference.revision};
    if (!ret->function)
        respond_no_function(request, &reference);
    return ret->function != NULL;
}

/* False if the request has been answered. An absent header leaves *ret as it is. */
static bool read_number(struct http_request *request, const char *name, int64_t *ret)
{
    struct slice text = http_request_header(request, slice_of(name));
    if (!text.data || text_parse_number(text, ret) == 0)
        return true;
    http_respond_problem(request, 400, "%s must be a whole number", name);
    return false;
}

void entry_invoke(struct http_request *request, void *arg)
{
    struct router *router = arg;
    if (!callers_admit(router, request, namespace_in(request->path)))
        return;

    struct origin origin = {
        .authenticated = true,
        .cloud_events = true,
        .structured = is_structured(request),
        .path = request->path,
        .has_lag = http_request_header(request, SLICE("kaon-lag")).data != NULL,
    };
    struct callee callee;
    if ((!origin.has_lag || read_number(request, "kaon-lag", &origin.lag)) &&
        find_callee(router, request, NULL, &origin, &callee))
        call_start(router, request, callee.function, callee.revision, &origin);
}

/* NULL, with the request answered, unless it is the token of a function that exists. */
static const struct function *identify_caller(const struct router *router,
                                              struct http_request *request, struct slice token,
                                              struct slice *ret_name)
{
    struct slice claim = caller_claim(token);
    const struct function *caller = map_get(&router->catalog.functions, claim);
    if (!caller || !caller_is_genuine(router->role->role_token, token, caller->uid)) {
        http_refuse_token(request, "this socket needs the token of a function that exists");
        return NULL;
    }
    *ret_name = slice_skip(claim, strlen(caller->namespace) + 1);
    return caller;
}

/* A deadline shows that the caller is in a call, and so holds the only slot that there can be. */
static bool would_wait_for_itself(const struct router *router, const struct function *caller,
                                  const struct callee *callee, const struct origin *origin)
{
    return callee->function == caller && origin->deadline &&
           (!callee->revision || callee->revision == caller->ready_revision) &&
           caller->scale.max * catalog_concurrency(&router->catalog, caller) == 1;
}

/* Takes "/[NAMESPACE/]NAME" from *path, or NULL if that names no function of the namespace. */
static struct function *take_function(const struct router *router, const char *namespace,
                                      struct slice *path)
{
    struct slice rest = *path;
    struct slice first = take_segment(&rest), second = take_segment(&rest);
    AUTO_FREE char *qualified = xasprintf("%s/%.*s", namespace, SLICE_ARGS(second));
    struct function *function = map_get(&router->catalog.functions, slice_of(qualified));
    if (function && slice_equal(first, slice_of(namespace))) {
        *path = rest;
        return function;
    }
    AUTO_FREE char *bare = xasprintf("%s/%.*s", namespace, SLICE_ARGS(first));
    take_segment(path);
    return map_get(&router->catalog.functions, slice_of(bare));
}

/* The function counts as a public caller, which may also name its callee below a prefix. */
static void enter_with_pass(struct router *router, struct http_request *request, struct slice pass)
{
    struct slice name, token = slice_split(&pass, ' '), prefix = pass;
    const struct function *caller = identify_caller(router, request, token, &name);
    if (!caller)
        return;

    struct origin origin = {.path = slice_skip(request->path, prefix.length), .stripped = true};
    if (!prefix.length || !slice_starts_with(request->path, prefix) ||
        !slice_starts_with(origin.path, SLICE("/"))) {
        follow_route(router, request, caller->namespace);
        return;
    }
    struct function *function = take_function(router, caller->namespace, &origin.path);
    if (function)
        call_start(router, request, function, 0, &origin);
    else
        respond_not_found(request, "the caller's namespace has no such function");
}

static void enter_with_token(struct router *router, struct http_request *request)
{
    struct origin origin = {.authenticated = true, .path = request->path};
    const struct function *caller =
        identify_caller(router, request, http_request_token(request), &origin.caller);
    if (!caller)
        return;

    int64_t depth = 0;
    struct callee callee;
    if (!read_number(request, "kaon-depth", &depth) ||
        !read_number(request, "kaon-deadline", &origin.deadline) ||
        !find_callee(router, request, caller->namespace, &origin, &callee))
        return;

    if (depth >= MAX_DEPTH) {
        AUTO_FREE char *detail = xasprintf("calls are nested more than %d deep", MAX_DEPTH);
        respond_problem(request, PROBLEM_TOO_DEEP, detail);
    } else if (origin.deadline && origin.deadline <= clock_wall_ms()) {
        respond_problem(request, PROBLEM_TIMEOUT, CALLER_DEADLINE_PASSED);
    } else if (would_wait_for_itself(router, caller, &callee, &origin)) {
        respond_problem(request, PROBLEM_TOO_DEEP,
                        "the function calls itself but takes only one call at a time; raise its "
                        "--max or --concurrency");
    } else {
        origin.depth = depth + 1;
        call_start(router, request, callee.function, callee.revision, &origin);
    }
}

void entry_function(struct http_request *request, void *arg)
{
    if (routes_pass_accept(request))
        return;
    struct slice pass = routes_pass_of(request);
    if (pass.data)
        enter_with_pass(arg, request, pass);
    else
        enter_with_token(arg, request);
}
