#include "kube/image_pod.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/pod_pass.h"
#include "model/pod_setup.h"

enum { FIRST_UNPRIVILEGED_PORT = 1024, PROBE_WAIT_SECONDS = 30, PROBE_TRIES = 1000 };

static json_t *variables_of(const struct pod_order *order)
{
    const struct revision *revision = order->image;
    AUTO_JSON json_t *values = json_pack("{ss*}", "HOME", order->picks_user ? "/tmp" : NULL);
    json_object_update(values, (json_t *)revision->env);
    json_object_update_new(
        values,
        json_pack("{so ss ss so so ss ss}", "PORT", json_sprintf("%" PRId64, revision->image.port),
                  "KAON_FUNCTION", revision->function, "KAON_NAMESPACE", revision->namespace,
                  "KAON_REVISION", json_sprintf("%" PRId64, revision->number), "KAON_MEMORY",
                  json_sprintf("%" PRId64, revision->memory), "KAON_CALL_SOCKET", POD_CALL_SOCKET,
                  "KAON_CALL_TOKEN_FILE", POD_CALL_TOKEN));
    return pod_spec_variables(values);
}

static json_t *hook(const char *path)
{
    return json_pack("{s{ss si}}", "httpGet", "path", path, "port", POD_PORT_HOOKS);
}

/* As a sidecar it starts first, and its probe holds the image back until the order is verified. */
static void reshape_gate(json_t *gate, const char *drain_path)
{
    json_t *probe = hook(POD_HOOK_ADMITTED);
    json_object_update_new(probe, json_pack("{si si si}", "periodSeconds", 1, "timeoutSeconds",
                                            PROBE_WAIT_SECONDS, "failureThreshold", PROBE_TRIES));
    json_object_update_new(gate, json_pack("{ss s[ss] so}", "restartPolicy", "Always", "command",
                                           POD_PROGRAM, "image", "startupProbe", probe));
    json_array_append_new(
        json_at(gate, "env"),
        json_pack("{ss ss}", "name", POD_VARIABLE_DRAIN_PATH, "value", drain_path));
}

/* Its hook puts off SIGTERM until the gate has no more calls. */
static void reshape_function(const struct pod_order *order, json_t *function,
                             const char *drain_path)
{
    const struct image *image = &order->image->image;
    json_object_del(function, "command");
    json_object_update_new(
        function, json_pack("{so* so* so s{so}}", "command", pod_spec_words(image->command), "args",
                            pod_spec_words(image->args), "env", variables_of(order), "lifecycle",
                            "preStop", hook(drain_path)));

    /* Few images are made to run on a read-only root. */
    json_t *security = json_at(function, "securityContext");
    json_object_del(security, "readOnlyRootFilesystem");
    if (!order->picks_user)
        json_object_del(security, "runAsUser");
}

/* The pod's user and group would override the image's. */
static void reshape_security(const struct pod_order *order, json_t *security, json_t *gate,
                             json_t *function)
{
    json_t *group = json_at(security, "runAsGroup");
    json_object_set(json_at(gate, "securityContext"), "runAsGroup", group);
    if (order->picks_user)
        json_object_set(json_at(function, "securityContext"), "runAsGroup", group);
    json_object_del(security, "runAsGroup");
    json_object_del(security, "runAsUser");
}

void image_pod_reshape(const struct pod_order *order, json_t *spec)
{
    /* Whoever knows it can drain the revision's pods, so it is not to be guessed. */
    AUTO_FREE char *subject =
        xasprintf("drain %s@%" PRId64, order->image->function_uid, order->image->number);
    AUTO_FREE char *secret = pod_call_pass(order->role->role_token, subject);
    AUTO_FREE char *drain_path = xasprintf("/drain/%s", secret);

    json_t *containers = json_at(spec, "containers");
    json_t *gate = json_array_get(containers, 0);
    json_t *function = json_array_get(containers, 1);
    reshape_gate(gate, drain_path);
    reshape_function(order, function, drain_path);
    reshape_security(order, json_at(spec, "securityContext"), gate, function);
    if (order->image->image.port < FIRST_UNPRIVILEGED_PORT)
        pod_spec_allow_low_ports(spec);

    json_object_set_new(spec, "initContainers", json_pack("[O]", gate));
    json_array_remove(containers, 0);
    json_object_set_new(spec, "restartPolicy", json_string("Never"));
}

bool image_pod_lacks_user(const json_t *status)
{
    return text_equal(json_text_at(status, "state.waiting.reason", NULL),
                      "CreateContainerConfigError") &&
           strstr(json_text_at(status, "state.waiting.message", ""), "runAsNonRoot");
}
