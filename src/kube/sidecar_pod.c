#include "kube/sidecar_pod.h"

#include "base/text.h"

#define SHARED_VOLUME KUBE_VOLUME("sidecar")

/* Less than other pods have. An image that ignores SIGTERM holds its pod for all of this time, and
 * the kubelet does not cut short a wait that it has begun. */
enum { GRACE_SECONDS = 90 };

/* Of our volumes it has only these. The code's is filled before the signature is checked. */
static bool may_mount(const char *volume)
{
    return text_equal(volume, KUBE_VOLUME("secrets")) ||
           text_equal(volume, KUBE_VOLUME("configs")) ||
           !slice_starts_with(slice_of(volume), SLICE(KUBE_VOLUME("")));
}

static json_t *mounts_from(const json_t *function)
{
    json_t *mounts = json_array();
    size_t i;
    json_t *mount;
    json_array_foreach(json_at(function, "volumeMounts"), i, mount)
        if (may_mount(json_text_at(mount, "name", "")))
            json_array_append(mounts, mount);
    return mounts;
}

static json_t *variables_of(const struct pod_order *order, const json_t *sidecar)
{
    AUTO_JSON json_t *values = json_pack("{ss}", "HOME", "/tmp");
    json_object_update(values, json_at(sidecar, "env"));
    json_object_update(values, order->variables);
    return pod_spec_variables(values);
}

/* It does the function's work, so it has the user and the resources of the function's container.
 * As an init container that keeps running, it gets SIGTERM only once the calls have ended. */
static json_t *container_of(const struct pod_order *order, const json_t *sidecar,
                            const json_t *function)
{
    json_t *security = json_deep_copy(json_at(function, "securityContext"));
    json_object_del(security, "readOnlyRootFilesystem"); /* Few images are made for one. */

    json_t *container =
        json_pack("{ss ss so so}", "name", KUBE_CONTAINER_SIDECAR, "restartPolicy", "Always",
                  "securityContext", security, "volumeMounts", mounts_from(function));
    json_object_set(container, "image", json_at(sidecar, "image"));
    json_object_set(container, "imagePullPolicy",
                    json_at(order->runtime, "spec.pod.imagePullPolicy"));
    json_object_set_new(container, "command", pod_spec_words(json_at(sidecar, "command")));
    json_object_set_new(container, "args", pod_spec_words(json_at(sidecar, "args")));
    json_object_set_new(container, "env", variables_of(order, sidecar));
    json_object_set(container, "resources", json_at(function, "resources"));
    json_object_set(container, "terminationMessagePolicy",
                    json_at(function, "terminationMessagePolicy"));
    return container;
}

static void share_folder(json_t *spec, const char *folder, json_t *container, json_t *function)
{
    AUTO_JSON json_t *mount = json_pack("{ss ss}", "name", SHARED_VOLUME, "mountPath", folder);
    json_array_append(json_at(container, "volumeMounts"), mount);
    json_array_append(json_at(function, "volumeMounts"), mount);
    json_array_append_new(json_at(spec, "volumes"),
                          json_pack("{ss s{}}", "name", SHARED_VOLUME, "emptyDir"));
}

void sidecar_pod_reshape(const struct pod_order *order, json_t *spec)
{
    const json_t *sidecar = json_at(order->runtime, "spec.run.sidecar");
    json_t *gate = json_array_get(json_at(spec, "containers"), 0);
    json_t *function = json_array_get(json_at(spec, "containers"), 1);
    json_t *container = container_of(order, sidecar, function);
    json_array_append_new(json_at(spec, "initContainers"), container);
    json_object_set_new(spec, "terminationGracePeriodSeconds", json_integer(GRACE_SECONDS));
    json_object_set(function, "resources", json_at(gate, "resources"));
    if (!json_at(order->runtime, "spec.run.image")) {
        json_object_del(function, "imagePullPolicy");
        json_object_set(function, "imagePullPolicy", json_at(gate, "imagePullPolicy"));
    }

    const char *folder = json_text_at(sidecar, "folder", NULL);
    if (folder)
        share_folder(spec, folder, container, function);
    json_t *hosts = json_at(sidecar, "hosts");
    if (hosts) {
        json_object_set_new(spec, "hostAliases",
                            json_pack("[{ss sO}]", "ip", "127.0.0.1", "hostnames", hosts));
        pod_spec_allow_low_ports(spec);
    }
}
