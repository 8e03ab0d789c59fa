#include "controller/relay.h"

#include "base/clock.h"
#include "controller/audit.h"
#include "controller/leader.h"
#include "controller/lookup.h"
#include "controller/reply.h"
#include "controller/results.h"
#include "http/forward.h"
#include "model/briefing.h"
#include "model/scalar.h"
#include "model/scale.h"

#define EXECUTOR_TIMEOUT_MS (2 * SECOND_MS)
#define LEADER_TIMEOUT_MS (30 * SECOND_MS)
#define BACKUP_TIMEOUT_MS HOUR_MS

/* How long a request waits for a peer that is away. */
#define ROUTER_PATIENCE_MS (5 * SECOND_MS)
#define EXECUTOR_PATIENCE_MS SECOND_MS
#define LEADER_PATIENCE_MS (15 * SECOND_MS) /* more than a dead one's lease lasts */
#define PARTING_PATIENCE_MS (4 * SECOND_MS) /* there may be no successor until we are gone */

/* Marks a request that has been passed on once, and must not go round. */
#define RELAYED "kaon-relayed"

#define WRAP_REPLY "kaon-wrap-reply"

enum { MISDIRECTED = 421 };

struct activity {
    struct reply reply;
    char *namespace, *name;
};

void relay_invoke(const struct call *call)
{
    const struct role *role = call->controller->role;
    /* A router has no business with the caller's own token. */
    AUTO_FREE char *pass = briefing_pass_in(role->api_token);
    struct http_forward_options options = {
        .address = role->invoke_address,
        .token = pass,
        .peer = "the router",
        .timeout_ms = SCALE_LONGEST_CALL_MS,
        .patience_ms = role->in_cluster ? ROUTER_PATIENCE_MS : 0,
        .wraps = slice_equal(http_request_header(call->request, SLICE(WRAP_REPLY)), SLICE("true")),
    };
    http_forward(call->request, &options);
}

/* Whoever holds a lease */

static int locate_holder(struct leader *leader, const char *lease, bool is_retry, const char **ret,
                         struct error *err)
{
    const char *address = json_text_at(leader_of(leader, lease), "address", NULL);
    if (is_retry || !address)
        leader_hurry(leader);
    if (leader_trouble(leader) && (is_retry || !address))
        return error_say(err, -EBUSY, "none can be chosen while the store is away: %s",
                         leader_trouble(leader));
    if (!address)
        return error_say(err, -EAGAIN, "none holds the lease \"%s\"", lease);
    *ret = address;
    return 0;
}

static int locate_controller(bool is_retry, const char **ret, struct error *err, void *leader)
{
    return locate_holder(leader, LEASE_CONTROLLER, is_retry, ret, err);
}

static int locate_executor(bool is_retry, const char **ret, struct error *err, void *leader)
{
    return locate_holder(leader, LEASE_EXECUTOR, is_retry, ret, err);
}

/* The leader */

static bool has_parameter(const struct http_request *request, const char *name)
{
    AUTO_FREE char *value = http_request_parameter(request, name);
    bool is_set = value != NULL;
    if (value)
        scalar_parse_boolean(value, &is_set);
    return is_set;
}

static bool is_stream(const struct http_request *request)
{
    return has_parameter(request, "watch") || has_parameter(request, "follow") ||
           has_parameter(request, "carrier");
}

static bool is_repeatable(const struct http_request *request)
{
    return slice_equal(request->method, SLICE("GET")) ||
           slice_equal(request->path, SLICE("/v1/sync")) ||
           http_request_header(request, SLICE("idempotency-key")).length > 0;
}

void relay_to_leader(const struct call *call)
{
    struct controller *controller = call->controller;
    struct http_request *request = call->request;
    if (http_request_header(request, SLICE(RELAYED)).data) {
        leader_hurry(controller->leader);
        http_respond_problem(request, MISDIRECTED, "%s does not lead", controller->role->name);
        return;
    }

    audit_unmark(request); /* The leader records it. */
    bool waits = has_parameter(request, "wait");
    struct http_forward_options options = {
        .peer = "the leading controller",
        .mark = RELAYED,
        .body = &call->body,
        .timeout_ms = LEADER_TIMEOUT_MS + (waits ? RESULTS_LONGEST_WAIT_MS : 0),
        .patience_ms = controller->is_leaving ? PARTING_PATIENCE_MS : LEADER_PATIENCE_MS,
        .locate = locate_controller,
        .arg = controller->leader,
        .refusal = MISDIRECTED,
        .is_repeatable = is_repeatable(request),
        .group = is_stream(request) ? &controller->relayed_streams : NULL,
    };
    bool is_restore = slice_equal(request->path, SLICE("/v1/restore"));
    if (is_restore)
        options.body = NULL; /* It is still to come. */
    if (is_restore || slice_equal(request->path, SLICE("/v1/backup")))
        options.timeout_ms = BACKUP_TIMEOUT_MS;
    http_forward(request, &options);
}

void relay_to_successor(struct controller *controller, struct http_request *request,
                        const struct slice *body)
{
    struct http_forward_options options = {
        .address = controller->role->api_address,
        .peer = "the new controller",
        .body = body,
        .timeout_ms = SCALE_LONGEST_CALL_MS,
        .group = is_stream(request) ? &controller->relayed_streams : NULL,
    };
    http_forward(request, &options);
}

void relay_cut_streams(struct controller *controller, const char *address)
{
    http_forward_cut(&controller->relayed_streams, address);
}

/* The executor */

static void ask_executor(struct controller *controller, struct http_request *request,
                         const char *target)
{
    struct http_forward_options options = {
        .address = controller->role->executor_address,
        .peer = "the executor",
        .target = target,
        .token = controller->role->role_token,
        .timeout_ms = EXECUTOR_TIMEOUT_MS,
    };
    if (controller->leader) {
        options.patience_ms = EXECUTOR_PATIENCE_MS;
        options.locate = locate_executor;
        options.arg = controller->leader;
        options.is_repeatable = true;
    }
    http_forward(request, &options);
}

void relay_node(const struct call *call)
{
    const char *scope = call->identity.namespace;
    AUTO_FREE char *target = *scope ? xasprintf("/v1/node?namespace=%s", scope) : NULL;
    ask_executor(call->controller, call->request, target);
}

static void on_function_found(struct store_result *result, void *arg)
{
    struct activity *activity = arg;
    struct controller *controller = activity->reply.controller;
    AUTO_FREE char *uid = NULL;
    int r = lookup_uid(result, activity->namespace, activity->name, &uid);
    if (!reply_resume(&activity->reply, r, &result->error))
        return;

    AUTO_FREE char *target = xasprintf("/v1/functions/%s/activity", uid);
    struct http_request *request = reply_detach(&activity->reply);
    http_request_resume(request);
    ask_executor(controller, request, target);
}

static bool find_function(struct reply *reply)
{
    struct activity *activity = CONTAINER_OF(reply, struct activity, reply);
    lookup_function(reply->controller->store, activity->namespace, activity->name,
                    on_function_found, activity);
    return true;
}

static void release_activity(struct reply *reply)
{
    AUTO_FREE struct activity *activity = CONTAINER_OF(reply, struct activity, reply);
    free(activity->namespace);
    free(activity->name);
}

void relay_activity(const struct call *call)
{
    static const struct reply_type type = {.fetch = find_function, .release = release_activity};

    struct activity *activity = xmalloc(sizeof *activity);
    *activity =
        (struct activity){.namespace = xstrdup(call->namespace), .name = xstrdup(call->name)};
    /* Holds back the end of the request, which the forwarder has to see. */
    http_request_pause(call->request);
    reply_start(&activity->reply, &type, call);
}
