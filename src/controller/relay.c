#include "controller/relay.h"

#include "base/clock.h"
#include "controller/lookup.h"
#include "controller/reply.h"
#include "http/forward.h"
#include "model/scale.h"

#define EXECUTOR_TIMEOUT_MS (2 * SECOND_MS)

struct activity {
    struct reply reply;
    char *namespace, *name;
};

void relay_invoke(const struct call *call)
{
    struct http_forward_options options = {
        .address = call->controller->role->invoke_address,
        .peer = "the router",
        .timeout_ms = SCALE_LONGEST_CALL_MS,
    };
    http_forward(call->request, &options);
}

static void ask_executor(const struct role *role, struct http_request *request, const char *target)
{
    if (!role->executor_address) {
        http_respond_problem(request, 503, "the executor's address is not known");
        return;
    }
    struct http_forward_options options = {
        .address = role->executor_address,
        .peer = "the executor",
        .target = target,
        .token = role->role_token,
        .timeout_ms = EXECUTOR_TIMEOUT_MS,
    };
    http_forward(request, &options);
}

void relay_node(const struct call *call)
{
    ask_executor(call->controller->role, call->request, NULL);
}

static void on_function_found(struct store_result *result, void *arg)
{
    struct activity *activity = arg;
    const struct role *role = activity->reply.controller->role;
    AUTO_FREE char *uid = NULL;
    int r = lookup_uid(result, activity->namespace, activity->name, &uid);
    if (!reply_resume(&activity->reply, r, &result->error))
        return;

    AUTO_FREE char *target = xasprintf("/v1/functions/%s/activity", uid);
    struct http_request *request = reply_detach(&activity->reply);
    http_request_resume(request);
    ask_executor(role, request, target);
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
