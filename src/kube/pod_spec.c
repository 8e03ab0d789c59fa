#include "kube/pod_spec.h"

#include <inttypes.h>

#include "base/log_format.h"
#include "base/text.h"
#include "base/units.h"
#include "kube/image_pod.h"
#include "kube/names.h"
#include "kube/pod_volumes.h"
#include "kube/pod_wishes.h"
#include "kube/sidecar_pod.h"
#include "model/patch.h"
#include "model/pod.h"
#include "model/pod_pass.h"

#define DEFAULT_MEMORY GIB /* four instances of a function that asks for nothing else */
#define SAFE_TO_EVICT "cluster-autoscaler.kubernetes.io/safe-to-evict"

enum {
    GATE_USER = 65532,
    FUNCTION_USER = 65533, /* another, so that it can neither signal nor trace the gate */
    LONGEST_VARIABLE = 100000,
    GRACE_SECONDS = 600, /* for running calls: a pod that has none ends at once */
    BUILD_GRACE_SECONDS = 5,
};

/* Resources */

/* A Kubernetes quantity, which YAML may have read as a number. 0 if there is none to be read. */
static int64_t amount_at(const json_t *root, const char *path,
                         int (*parse)(const char *, int64_t *, struct error *))
{
    const json_t *value = json_at(root, path);
    AUTO_FREE char *text = json_is_number(value) ? xasprintf("%.3f", json_number_value(value))
                                                 : xstrdup(json_text_at(value, "", ""));
    int64_t amount;
    struct error ignored;
    return parse(text, &amount, &ignored) == 0 ? amount : 0;
}

struct pod_limits pod_spec_limits(const struct pod_order *order)
{
    if (order->image) /* It has one instance. */
        return (struct pod_limits){order->memory, order->millicores};

    const json_t *resources = json_at(pod_order_wishes(order), "resources");
    int64_t memory = amount_at(resources, "limits.memory", size_parse);
    int64_t millicores = amount_at(resources, "limits.cpu", cpu_parse);
    int64_t requested = amount_at(resources, "requests.memory", size_parse);
    if (order->purpose == POD_FOR_BUILD)
        memory = requested; /* A build has a limit of its own. */
    else if (memory == 0)
        memory = MAX(DEFAULT_MEMORY, requested);
    return (struct pod_limits){
        .memory = MAX(memory, order->memory),
        .millicores = millicores ? MAX(millicores, order->millicores) : 0,
    };
}

static json_t *memory_quantity(int64_t bytes)
{
    return bytes % MIB ? json_sprintf("%" PRId64, bytes)
                       : json_sprintf("%" PRId64 "Mi", bytes / MIB);
}

static json_t *cpu_quantity(int64_t millicores)
{
    return json_sprintf("%" PRId64 "m", millicores);
}

/* The requests are what a pod takes while it waits in a pool or is frozen, as most do. */
static json_t *function_resources(const struct pod_order *order)
{
    struct pod_limits limits = pod_spec_limits(order);
    bool builds = order->purpose == POD_FOR_BUILD;
    int64_t memory = MIN(builds ? 256 * MIB : 32 * MIB, limits.memory);
    /* Kubernetes refuses a request that is over its limit. */
    int64_t millicores = MIN(builds ? 100 : 10, limits.millicores ?: INT64_MAX);
    AUTO_JSON json_t *defaults =
        json_pack("{s{so so}}", "requests", "cpu", cpu_quantity(millicores), "memory",
                  memory_quantity(memory));
    AUTO_JSON json_t *raised =
        json_pack("{s{so so*}}", "limits", "memory", memory_quantity(limits.memory), "cpu",
                  limits.millicores ? cpu_quantity(limits.millicores) : NULL);

    const json_t *wished = json_at(pod_order_wishes(order), "resources");
    AUTO_JSON json_t *merged = wished ? patch_merge(defaults, wished) : json_incref(defaults);
    return patch_merge(merged, raised);
}

static json_t *own_resources(void)
{
    return json_pack("{s{ss ss} s{ss}}", "requests", "cpu", "5m", "memory", "8Mi", "limits",
                     "memory", "256Mi");
}

/* Variables */

/* Kubernetes expands $(NAME) in a value, and reads $$ as $. */
static json_t *literal(struct slice value)
{
    AUTO_BUFFER struct buffer escaped = {0};
    for (size_t i = 0; i < value.length; i++) {
        if (value.data[i] == '$')
            buffer_append_byte(&escaped, '$');
        buffer_append_byte(&escaped, value.data[i]);
    }
    return json_string(buffer_string(&escaped));
}

static void add_variable(json_t *variables, const char *name, struct slice value)
{
    json_array_append_new(variables, json_pack("{ss so}", "name", name, "value", literal(value)));
}

json_t *pod_spec_words(const json_t *words)
{
    json_t *escaped = words ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(words); i++)
        json_array_append_new(escaped,
                              literal(slice_of(json_string_value(json_array_get(words, i)))));
    return escaped;
}

json_t *pod_spec_variables(json_t *values)
{
    json_t *variables = json_array();
    const char *name;
    json_t *value;
    json_object_foreach(values, name, value)
        add_variable(variables, name, slice_of(json_string_value(value)));
    return variables;
}

static json_t *setup_of(const struct pod_order *order, enum container_kind kind)
{
    const json_t *run = json_at(order->runtime, "spec.run");
    json_t *setup =
        json_pack("{sO* sO* sO* sO*}", "keys", order->keys, "command", json_at(run, "command"),
                  "env", json_at(run, "env"), "files", json_at(run, "files"));
    json_t *scripts = json_at(run, "scripts");
    if (scripts) /* Only the container that writes them needs their text. */
        json_object_set_new(setup, "scripts",
                            kind == FURNISH ? json_incref(scripts) : json_object());
    if (order->purpose == POD_FOR_BUILD)
        json_object_set_new(setup, "builds", json_true());
    if (order->image)
        json_object_set(setup, "source", json_at(order->image->object, "spec.source"));
    json_object_update(setup, order->more_setup);
    return setup;
}

static json_t *setup_variables(const struct pod_order *order, enum container_kind kind)
{
    AUTO_JSON json_t *setup = setup_of(order, kind);
    /* In ASCII it can be cut anywhere, and in order it is the same from every executor. */
    AUTO_FREE char *text = json_dumps(setup, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_SORT_KEYS);

    json_t *variables = json_array();
    struct slice rest = slice_of(text);
    for (int part = 1; rest.length; part++) {
        AUTO_FREE char *name =
            part == 1 ? xstrdup(POD_VARIABLE_SETUP) : xasprintf(POD_VARIABLE_SETUP "_%d", part);
        add_variable(variables, name,
                     (struct slice){rest.data, MIN(rest.length, LONGEST_VARIABLE)});
        rest = slice_skip(rest, LONGEST_VARIABLE);
    }
    return variables;
}

/* Containers */

static json_t *mounts_of(const struct pod_order *order, enum container_kind kind)
{
    json_t *mounts = json_array();
    for (const struct pod_volume *volume = pod_volumes_of(order); volume->name; volume++)
        if (volume->access[kind] != HIDDEN)
            json_array_append_new(mounts, json_pack("{ss ss sb}", "name", volume->name, "mountPath",
                                                    volume->path, "readOnly",
                                                    volume->access[kind] == READS));
    return mounts;
}

static json_t *any_container(const struct pod_order *order, enum container_kind kind,
                             const char *name)
{
    /* A step must own the files that the gate unpacks, and the gate read all that the step writes.
     */
    bool is_apart = kind == FUNCTION && order->purpose != POD_FOR_BUILD;
    json_t *security =
        json_pack("{si sb sb s{s[s]}}", "runAsUser", is_apart ? FUNCTION_USER : GATE_USER,
                  "allowPrivilegeEscalation", false, "readOnlyRootFilesystem", true, "capabilities",
                  "drop", "ALL");
    return json_pack("{ss so so so ss}", "name", name, "env", setup_variables(order, kind),
                     "volumeMounts", mounts_of(order, kind), "securityContext", security,
                     "terminationMessagePolicy", "FallbackToLogsOnError");
}

static json_t *own_container(const struct pod_order *order, enum container_kind kind,
                             const char *name, const char *verb)
{
    const json_t *settings = order->role->settings.kubernetes;
    json_t *container = any_container(order, kind, name);
    json_object_set(container, "image", json_at(settings, "image"));
    json_object_set(container, "imagePullPolicy", json_at(settings, "imagePullPolicy"));
    json_object_set_new(container, "command", json_pack("[ss]", POD_PROGRAM, verb));
    json_object_set_new(container, "resources", own_resources());
    if (order->role->settings.json_log)
        add_variable(json_at(container, "env"), LOG_FORMAT_VARIABLE, SLICE("json"));
    return container;
}

static json_t *port_of(const char *name, enum pod_port number)
{
    return json_pack("{ss si}", "name", name, "containerPort", (int)number);
}

static json_t *gate_container(const struct pod_order *order)
{
    bool builds = order->purpose == POD_FOR_BUILD;
    json_t *gate = own_container(order, GATE, KUBE_CONTAINER_GATE, builds ? "build" : "gate");

    json_t *variables = json_at(gate, "env");
    AUTO_FREE char *role_key = pod_role_key(order->role->role_token);
    add_variable(variables, POD_VARIABLE_ROLE_KEY, slice_of(role_key));
    json_array_append_new(variables,
                          json_pack("{ss s{s{ss}}}", "name", POD_VARIABLE_UID, "valueFrom",
                                    "fieldRef", "fieldPath", "metadata.uid"));

    json_object_set_new(gate, "ports", json_pack("[o]", port_of("tcp-control", POD_PORT_CONTROL)));
    if (builds)
        return gate;
    json_array_append_new(json_at(gate, "ports"), port_of("http-calls", POD_PORT_CALLS));
    json_object_set_new(gate, "readinessProbe",
                        json_pack("{s{ss si} si si}", "httpGet", "path", "/readyz", "port",
                                  POD_PORT_CALLS, "periodSeconds", 2, "timeoutSeconds", 5));
    return gate;
}

static json_t *function_container(const struct pod_order *order, const char *image)
{
    const json_t *wishes = pod_order_wishes(order);
    json_t *container = any_container(order, FUNCTION, KUBE_CONTAINER_FUNCTION);
    json_object_set_new(container, "image", json_string(image));
    json_object_set(container, "imagePullPolicy", json_at(wishes, "imagePullPolicy"));
    json_object_set_new(container, "command", json_pack("[ss]", POD_AGENT, "pod"));
    json_object_set_new(container, "resources", function_resources(order));
    json_array_extend(json_at(container, "volumeMounts"), json_at(wishes, "volumeMounts"));
    pod_volumes_mount_links(order, json_at(container, "volumeMounts"));
    return container;
}

/* The pod */

static json_t *pod_volumes(const struct pod_order *order)
{
    json_t *volumes = json_array();
    for (const struct pod_volume *volume = pod_volumes_of(order); volume->name; volume++) {
        json_t *source = volume->in_memory ? json_pack("{ss}", "medium", "Memory") : json_object();
        if (volume->in_memory && volume->access[FUNCTION] == WRITES)
            json_object_set_new(source, "sizeLimit",
                                json_sprintf("%" PRId64, order->role->settings.tmp_size));
        json_array_append_new(volumes,
                              json_pack("{ss so}", "name", volume->name, "emptyDir", source));
    }
    json_array_extend(volumes, json_at(pod_order_wishes(order), "volumes"));
    return volumes;
}

static json_t *pull_secrets(const struct pod_order *order)
{
    json_t *secrets = json_array();
    json_array_extend(secrets, json_at(order->role->settings.kubernetes, "imagePullSecrets"));
    json_array_extend(secrets, json_at(pod_order_wishes(order), "imagePullSecrets"));
    return secrets;
}

void pod_spec_allow_low_ports(json_t *spec)
{
    json_object_set_new(
        json_at(spec, "securityContext"), "sysctls",
        json_pack("[{ss ss}]", "name", "net.ipv4.ip_unprivileged_port_start", "value", "0"));
}

static json_t *spec_of(const struct pod_order *order, const char *image)
{
    static const char *const passed_on[] = {"nodeSelector",     "tolerations",
                                            "affinity",         "topologySpreadConstraints",
                                            "runtimeClassName", "priorityClassName"};
    bool builds = order->purpose == POD_FOR_BUILD;

    json_t *spec =
        json_pack("{sb sb ss si}", "automountServiceAccountToken", false, "enableServiceLinks",
                  false, "restartPolicy", builds ? "Never" : "Always",
                  "terminationGracePeriodSeconds", builds ? BUILD_GRACE_SECONDS : GRACE_SECONDS);
    json_object_set_new(spec, "securityContext",
                        json_pack("{sb si si si ss s{ss}}", "runAsNonRoot", true, "runAsUser",
                                  GATE_USER, "runAsGroup", GATE_USER, "fsGroup", GATE_USER,
                                  "fsGroupChangePolicy", "OnRootMismatch", "seccompProfile", "type",
                                  "RuntimeDefault"));
    json_object_set_new(spec, "initContainers",
                        json_pack("[o]", own_container(order, FURNISH, "furnish", "furnish")));
    json_object_set_new(spec, "containers",
                        json_pack("[oo]", gate_container(order), function_container(order, image)));
    json_object_set_new(spec, "volumes", pod_volumes(order));
    json_object_set_new(spec, "imagePullSecrets", pull_secrets(order));
    for (size_t i = 0; i < ARRAY_LEN(passed_on); i++)
        json_object_set(spec, passed_on[i], json_at(pod_order_wishes(order), passed_on[i]));
    if (order->image)
        image_pod_reshape(order, spec);
    if (pod_order_sidecar(order))
        sidecar_pod_reshape(order, spec);
    return spec;
}

static json_t *metadata_of(const struct pod_order *order)
{
    const struct settings *settings = &order->role->settings;
    json_t *labels = json_pack(
        "{ss ss so ss}", KUBE_LABEL_RELEASE, json_text_at(settings->kubernetes, "release", ""),
        KUBE_LABEL_PART, order->purpose == POD_FOR_BUILD ? "build" : "function", KUBE_LABEL_RUNTIME,
        kube_label_of(json_text_at(order->runtime, "metadata.name", "")), KUBE_LABEL_NETWORK,
        settings_network(settings, order->network));
    json_object_update(labels, json_at(pod_order_wishes(order), "labels"));

    json_t *annotations =
        json_pack("{ss}", "kubectl.kubernetes.io/default-container", KUBE_CONTAINER_FUNCTION);
    /* Or its emptyDirs would keep a cluster autoscaler from ever removing its node. */
    if (order->purpose != POD_FOR_BUILD)
        json_object_set_new(annotations, SAFE_TO_EVICT, json_string("true"));
    json_object_update(annotations, json_at(pod_order_wishes(order), "annotations"));
    return json_pack("{so so}", "labels", labels, "annotations", annotations);
}

int pod_spec_make(const struct pod_order *order, json_t **ret, struct error *err)
{
    const char *name = json_text_at(order->runtime, "metadata.name", "");
    const char *image = json_text_at(order->runtime, "spec.run.image", NULL);
    if (order->purpose == POD_FOR_BUILD)
        image = json_text_at(order->runtime, "spec.build.image", image);
    if (order->image)
        image = order->image->image.reference;
    if (!image && pod_order_sidecar(order))
        image = json_text_at(order->role->settings.kubernetes, "image", NULL);
    if (!image)
        return error_say(err, -EINVAL,
                         "the runtime %s names no image, which it needs in a cluster: set "
                         "spec.run.image",
                         name);

    int r = pod_wishes_check(order, err);
    if (r < 0)
        return error_wrap(err, r, "spec.pod of the runtime %s", name);
    r = pod_volumes_check_links(order, err);
    if (r < 0)
        return r;

    *ret = json_pack("{so so}", "metadata", metadata_of(order), "spec", spec_of(order, image));
    return 0;
}
