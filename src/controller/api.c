#include "controller/api.h"

#include "base/digest.h"
#include "base/text.h"
#include "controller/admission.h"
#include "controller/audit.h"
#include "controller/endpoints.h"
#include "controller/leader.h"
#include "controller/relay.h"
#include "controller/relief.h"
#include "controller/sending.h"
#include "controller/visits.h"
#include "http/percent.h"

/* The variable parts of a path, as they were sent. */
struct captures {
    const struct kind *kind;
    struct slice namespace, name, item;
    bool name_is_digest;
};

static bool match_segment(struct slice pattern, struct slice segment, struct captures *captures)
{
    if (slice_equal(pattern, SLICE("{kind}")) || slice_equal(pattern, SLICE("{writable}"))) {
        captures->kind = kind_by_plural(segment);
        return captures->kind && (captures->kind->spec || slice_equal(pattern, SLICE("{kind}")));
    }
    if (!slice_starts_with(pattern, SLICE("{"))) {
        bool matches = slice_equal(pattern, segment);
        if (matches && captures->namespace.data && !captures->kind)
            captures->kind = kind_by_plural(pattern);
        return matches;
    }

    captures->name_is_digest = slice_equal(pattern, SLICE("{digest}"));
    if (slice_equal(pattern, SLICE("{namespace}")))
        captures->namespace = segment;
    else if (slice_equal(pattern, SLICE("{name}")) || captures->name_is_digest)
        captures->name = segment;
    else
        captures->item = segment;

    int64_t number;
    if (slice_equal(pattern, SLICE("{letter}")))
        return text_parse_number(segment, &number) == 0;
    return segment.length > 0;
}

static bool match_path(const struct endpoint *endpoint, struct slice path, struct captures *ret)
{
    struct captures captures = {0};
    for (struct slice rest = slice_of(endpoint->path); rest.length;) {
        struct slice pattern = slice_split(&rest, '/');
        if (slice_equal(pattern, SLICE("{path}")))
            path.length = 0;
        else if (!match_segment(pattern, slice_split(&path, '/'), &captures))
            return false;
    }
    *ret = captures;
    return path.length == 0;
}

static const struct endpoint *find_endpoint(const struct http_request *request,
                                            struct captures *ret)
{
    for (const struct endpoint *endpoint = endpoints; endpoint->method; endpoint++) {
        bool takes_method = text_equal(endpoint->method, "*") ||
                            slice_equal(slice_of(endpoint->method), request->method);
        if (takes_method && match_path(endpoint, request->path, ret))
            return endpoint;
    }
    return NULL;
}

static void refuse_path(struct http_request *request)
{
    AUTO_BUFFER struct buffer allowed = {0};
    struct captures captures;
    for (const struct endpoint *endpoint = endpoints; endpoint->method; endpoint++)
        if (match_path(endpoint, request->path, &captures))
            buffer_printf(&allowed, "%s%s", allowed.length ? ", " : "", endpoint->method);

    if (!allowed.length) {
        http_respond_problem(request, 404, "the API has nothing at %.*s",
                             SLICE_ARGS(request->path));
        return;
    }
    AUTO_FREE char *detail = xasprintf("this path takes %s, not %.*s", buffer_string(&allowed),
                                       SLICE_ARGS(request->method));
    http_response_begin(request, 405);
    http_response_header(request, SLICE("Allow"), buffer_slice(&allowed));
    http_response_problem(request, detail, NULL);
}

static bool is_audited(const struct http_request *request, unsigned access, int verdict)
{
    if (slice_equal(request->method, SLICE("GET")) || slice_equal(request->method, SLICE("HEAD")))
        return access & SENSITIVE;
    return !(access & ROUTINE) || verdict == -EPERM;
}

static bool lists_word(const char *words, struct slice word)
{
    for (struct slice rest = slice_of(words); rest.length;)
        if (slice_equal(slice_split(&rest, ' '), word))
            return true;
    return false;
}

/* A mistyped dryRun must not become a real write. */
static bool check_parameters(struct http_request *request, const char *known)
{
    for (struct slice rest = request->query; known && rest.length;) {
        struct slice pair = slice_split(&rest, '&');
        struct slice name = slice_split(&pair, '=');
        if (name.length && !lists_word(known, name)) {
            http_respond_problem(request, 400, "unknown parameter \"%.*s\"; this request takes: %s",
                                 SLICE_ARGS(name), *known ? known : "none");
            return false;
        }
    }
    return true;
}

/* A broken escape stays as it is, and so fails whatever check follows. */
static char *decode(struct slice segment)
{
    if (!segment.data)
        return NULL;
    struct buffer text = {0};
    if (percent_decode(segment, &text) < 0)
        buffer_append(&text, segment);
    return buffer_take(&text);
}

static int check_names(const struct call *call, bool name_is_digest, struct fault *fault)
{
    if (call->namespace && name_check(call->namespace, &fault->error) < 0)
        return fault_within(fault, "metadata.namespace");
    if (!call->name)
        return 0;
    if (name_is_digest)
        return digest_is_valid(call->name)
                   ? 0
                   : fault_say(fault, "", "a digest is " DIGEST_PREFIX " and 64 hex digits");

    bool is_revision = call->kind && call->kind->id == KIND_REVISION;
    if ((is_revision ? name_check_target : name_check)(call->name, &fault->error) < 0)
        return fault_within(fault, "metadata.name");
    return 0;
}

static bool is_leaders(const struct endpoint *endpoint, const struct http_request *request)
{
    if (endpoint->place == LEADER_IF_ASYNC)
        return sending_is_async(request);
    if (endpoint->place == LEADER_IF_MEMBER) {
        AUTO_FREE char *member = http_request_parameter(request, "member");
        return member != NULL;
    }
    return endpoint->place == LEADER;
}

/* A call, with the strings that it borrows. */
struct match {
    const struct endpoint *endpoint;
    struct call call;
    char *namespace;
    bool name_is_digest;
};

static void match_release(struct match *match)
{
    free(match->namespace);
    free(match->call.name);
    free(match->call.item);
}
#define AUTO_MATCH CLEANUP(match_release)

/* False once it has answered that the request is nobody's, leads nowhere or is forbidden. */
static bool admit(struct controller *controller, struct http_request *request, struct match *match)
{
    struct captures captures = {0};
    match->endpoint = find_endpoint(request, &captures);
    match->namespace = decode(captures.namespace);
    match->name_is_digest = captures.name_is_digest;
    match->call = (struct call){
        .controller = controller,
        .request = request,
        .kind = captures.kind,
        .namespace = match->namespace,
        .name = decode(captures.name),
        .item = decode(captures.item),
    };

    /* Without a token, a caller does not even learn which paths exist. */
    unsigned access =
        match->endpoint ? match->endpoint->access : ACCESS_ANY | BY_PLATFORM | NARROWED;
    struct error err;
    int r = access & ACCESS_OPEN ? 0
                                 : admission_identify(controller, request, access & TAKES_TICKET,
                                                      &match->call.identity, &err);
    if (r == 0) {
        visits_note_identity(&match->call);
        r = permit_call(&match->call, access, &err);
    }
    if (match->endpoint && is_audited(request, access, r))
        audit_mark(&match->call);

    if (r == -EACCES)
        http_refuse_token(request, err.message);
    else if (r < 0)
        call_refuse(request, call_status_of(r), err.message, NULL);
    else if (!match->endpoint)
        refuse_path(request);
    return r == 0 && match->endpoint;
}

static void dispatch(const struct match *match, struct slice body)
{
    const struct endpoint *endpoint = match->endpoint;
    struct controller *controller = match->call.controller;
    struct http_request *request = match->call.request;
    struct call call = match->call;
    call.is_leaders = is_leaders(endpoint, request);
    call.body = body;

    /* What cannot have this name can be neither written nor found. */
    struct fault fault = {0};
    if (check_names(&call, match->name_is_digest, &fault) < 0) {
        call_refuse(request, endpoint->body_limit > 0 ? 422 : 404, fault.error.message,
                    fault.field);
        return;
    }
    if (call.kind && kind_is_shared(call.kind))
        call.namespace = DEFAULT_NAMESPACE;

    if (controller->hindrance && endpoint->place != EVEN_STARTING)
        http_respond_problem(request, 503, "the controller cannot start yet: %s",
                             controller->hindrance);
    else if (call.is_leaders && !leader_is_us(controller->leader))
        relay_to_leader(&call);
    else
        endpoint->handle(&call);
}

static int64_t body_limit(const struct endpoint *endpoint, const struct http_request *request,
                          const struct settings *settings)
{
    if (endpoint->body_limit == EVENT_BODY_IF_ASYNC && !sending_is_async(request))
        return 0;
    return endpoint->body_limit < 0 ? settings->max_event : endpoint->body_limit;
}

/* Nothing is held while a body arrives, and its token may have been revoked meanwhile. */
static void on_body(struct http_request *request, struct slice body, void *arg)
{
    AUTO_MATCH struct match match = {0};
    if (!relief_divert(arg, request, &body) && admit(arg, request, &match))
        dispatch(&match, body);
}

void api_handle(struct http_request *request, void *arg)
{
    struct controller *controller = arg;
    AUTO_MATCH struct match match = {0};
    if (relief_divert(controller, request, NULL) || !admit(controller, request, &match) ||
        !check_parameters(request, match.endpoint->parameters))
        return;

    int64_t limit = body_limit(match.endpoint, request, &controller->role->settings);
    if (limit)
        http_request_collect(request, limit, on_body, controller);
    else
        dispatch(&match, (struct slice){0});
}
