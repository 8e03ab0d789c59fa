#include "executor/kubernetes/pod.h"

#include <inttypes.h>

#include "base/text.h"
#include "executor/kubernetes/control.h"
#include "executor/kubernetes/image_tenant.h"
#include "executor/kubernetes/pod_log.h"
#include "executor/kubernetes/pod_pool.h"
#include "executor/kubernetes/tenant.h"
#include "kube/names.h"
#include "model/pod.h"
#include "model/pod_pass.h"

enum {
    RELABEL_DELAY_MS = 25, /* so as not to compete with the call that took it */
    FIRST_RETRY_MS = 250,
    LONGEST_RETRY_MS = 5000,
    WARNINGS_MS = 10000, /* between looks at the events of a pod that does not start */
    DELETE_GRACE_SECONDS = 5,
};

static bool is_unused(const struct pod *pod)
{
    return pod->state == POD_BOOTING || pod->state == POD_GENERIC;
}

/* Takes trouble, which may be NULL. */
static void set_trouble(struct pod *pod, char *trouble)
{
    free(pod->trouble);
    pod->trouble = trouble;
}

/* Chores: calls to Kubernetes, one at a time */

static void on_changed(const struct client_reply *reply, void *arg)
{
    struct pod *pod = arg;
    bool is_deleting = pod->state == POD_DISCARDED;
    pod->call = NULL;
    free(take_ptr(&pod->refusal));
    if (reply->result == 0 || reply->status == 404) {
        json_decref(take_ptr(&pod->wanted_labels));
        return;
    }
    pod->refusal = kubernetes_explain(
        reply, is_deleting ? "delete a pod" : "take a pod out of its pool", pod->name);
    pod->retry_ms = CLAMP(pod->retry_ms * 2, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    timer_start(pod->chore, pod->retry_ms);
}

static void change(struct pod *pod, const char *method, const json_t *body)
{
    AUTO_FREE char *path = xasprintf("%s/pods/%s", pod->driver->core_path, pod->name);
    struct client_request request = {.method = method, .path = path, .json = body};
    pod->call = kube_send(pod->driver->kube, &request, on_changed, pod);
}

/* Its labels and its owner change at once, so it is never an orphan, nor its ReplicaSet's to end.
 */
static void relabel(struct pod *pod)
{
    AUTO_JSON json_t *patch = json_pack("{s{ss sO sO}}", "metadata", "uid", pod->uid, "labels",
                                        pod->wanted_labels, "ownerReferences", pod->driver->owners);
    change(pod, "PATCH", patch);
}

static void delete_pod(struct pod *pod)
{
    AUTO_JSON json_t *options = json_pack("{si s{ss}}", "gracePeriodSeconds", DELETE_GRACE_SECONDS,
                                          "preconditions", "uid", pod->uid);
    change(pod, "DELETE", options);
}

static void on_warnings(const struct client_reply *reply, void *arg)
{
    struct pod *pod = arg;
    pod->call = NULL;
    timer_start(pod->chore, WARNINGS_MS);

    const json_t *events = json_at(reply->json, "items");
    const json_t *last = json_array_get(events, json_array_size(events) - 1);
    if (last && !pod->trouble && !pod->gate_runs)
        set_trouble(pod,
                    xasprintf("its pod cannot be set up (%s: %s)", json_text_at(last, "reason", ""),
                              json_text_at(last, "message", "")));
}

/* A volume that cannot be mounted, or a sandbox that cannot be made, shows only in events. */
static void fetch_warnings(struct pod *pod)
{
    AUTO_BUFFER struct buffer path = {0};
    AUTO_FREE char *selector =
        xasprintf("involvedObject.uid=%s,type=Warning,reason!=FailedScheduling", pod->uid);
    buffer_printf(&path, "%s/events", pod->driver->core_path);
    client_add_parameter(&path, "fieldSelector", selector);
    struct client_request request = {.path = buffer_string(&path)};
    pod->call = kube_send(pod->driver->kube, &request, on_warnings, pod);
}

static void do_chore(void *arg)
{
    struct pod *pod = arg;
    /* An image that ignores SIGTERM need not be given the time that was meant for its calls. */
    bool is_to_be_hurried = pod->is_image && pod->state == POD_DISCARDED;
    if (pod->driver->has_let_go || (pod->is_deleted && !is_to_be_hurried))
        return;
    if (pod->state == POD_DISCARDED)
        delete_pod(pod);
    else if (pod->wanted_labels)
        relabel(pod);
    else if (pod->state == POD_BOOTING && !pod->gate_runs && pod->trouble)
        timer_start(pod->chore, WARNINGS_MS);
    else if (pod->state == POD_BOOTING && !pod->gate_runs)
        fetch_warnings(pod);
}

static void begin_chore(struct pod *pod, int64_t delay_ms)
{
    client_cancel(take_ptr(&pod->call));
    pod->retry_ms = 0;
    timer_start(pod->chore, delay_ms);
}

/* Its course */

static void enter(struct pod *pod, enum pod_state state)
{
    pod->state = state;
    pod_pool_place(pod);
}

void pod_take(struct pod *pod, struct container *tenant, const char *namespace,
              const char *function, int64_t revision)
{
    pod->tenant = tenant;
    enter(pod, POD_TAKEN);
    if (!pod->pool_name)
        return;
    pod->wanted_labels =
        json_pack("{sn sn sn so so so}", LABEL_POOL, LABEL_EXTRA, "pod-template-hash",
                  LABEL_NAMESPACE, kube_label_of(namespace), LABEL_FUNCTION,
                  kube_label_of(function), LABEL_REVISION, json_sprintf("%" PRId64, revision));
    begin_chore(pod, RELABEL_DELAY_MS);
}

void pod_discard(struct pod *pod, int64_t delay_ms)
{
    if (pod->state == POD_DISCARDED)
        return;
    pod->tenant = NULL;
    json_decref(take_ptr(&pod->greeting));
    enter(pod, POD_DISCARDED);
    begin_chore(pod, delay_ms);
}

bool pod_awaits_relabelling(const struct pod *pod)
{
    bool may_be_in_use = pod->state == POD_TAKEN || pod->state == POD_FOUND;
    return may_be_in_use && pod->pool_name && !pod->is_extra && !pod->is_deleted;
}

bool pod_owes_greeting(const struct pod *pod)
{
    return pod->gate_runs && !pod->has_greeted && pod->state != POD_DISCARDED;
}

void pod_offer(struct pod *pod)
{
    if (pod->state != POD_FOUND || !pod->driver->claim)
        return;
    AUTO_JSON json_t *greeting = take_ptr(&pod->greeting);
    tenant_adopt(pod, greeting);
}

void pod_let_go(struct pod *pod)
{
    if (pod->control)
        control_finish(pod->control);
}

/* What the gate says */

static void on_unused_state(struct pod *pod, const json_t *message)
{
    const char *state = json_text_at(message, "state", "");
    bool is_leaving = pod->is_deleted || json_bool_at(message, "leaving", false);
    if (text_equal(state, "loaded")) {
        json_decref(pod->greeting);
        pod->greeting = json_deep_copy(message);
        enter(pod, POD_FOUND);
        pod_offer(pod);
    } else if (text_equal(state, "spent") && pod->pool && !is_leaving) {
        const char *cause = json_text_at(message, "message", "its runtime ended");
        pod_discard(pod, pod_pool_on_boot_failure(pod->pool, cause));
    } else if (is_leaving || !pod->pool_name ||
               !(text_equal(state, "generic") || text_equal(state, "booting"))) {
        pod_discard(pod, 0); /* Such as one that an earlier executor had begun to load. */
    } else if (text_equal(state, "generic")) {
        set_trouble(pod, NULL);
        enter(pod, POD_GENERIC);
    }
}

static void on_message(const json_t *message, void *arg)
{
    struct pod *pod = arg;
    const char *type = json_text_at(message, "type", "");
    pod->has_greeted = true;
    if (pod->tenant)
        tenant_on_message(pod->tenant, message);
    else if (pod->state != POD_DISCARDED && text_equal(type, "state"))
        on_unused_state(pod, message);
    else if (pod->state == POD_FOUND)
        tenant_note_early_message(pod, message);
    else if (is_unused(pod) && text_equal(type, "leaving"))
        pod_discard(pod, 0);
}

static void on_break(void *arg)
{
    struct pod *pod = arg;
    if (pod->state == POD_GENERIC)
        enter(pod, POD_BOOTING);
}

/* Its node may have died with the last executor, and Kubernetes takes minutes to replace it. */
static void give_up_on_greeting(struct pod *pod)
{
    AUTO_FREE char *cause =
        xasprintf("its pod runs, but does not let the executor in at port %d", POD_PORT_CONTROL);
    pod_discard(pod, pod_pool_on_boot_failure(pod->pool, cause));
}

static void on_silence(void *arg)
{
    struct pod *pod = arg;
    if (pod->tenant) {
        tenant_on_lost(pod->tenant, &(struct container_exit){
                                        .message = "its pod, or the pod's node, stopped answering",
                                        .transient = true,
                                    });
    } else if (pod->state == POD_BOOTING && pod->pool_name && !pod->has_greeted) {
        if (pod->gate_runs && pod->pool && !pod->trouble)
            give_up_on_greeting(pod);
    } else {
        pod_discard(pod, 0);
    }
}

/* What Kubernetes says */

static const json_t *status_in(const json_t *statuses, const char *container)
{
    for (size_t i = 0; i < json_array_size(statuses); i++)
        if (text_equal(json_text_at(json_array_get(statuses, i), "name", NULL), container))
            return json_array_get(statuses, i);
    return NULL;
}

static const json_t *status_of(const json_t *object, const char *container)
{
    const json_t *status = status_in(json_at(object, "status.containerStatuses"), container);
    return status ? status : status_in(json_at(object, "status.initContainerStatuses"), container);
}

/* Only beside a ready-made image is the gate a sidecar. */
static bool runs_image(const json_t *object)
{
    return status_in(json_at(object, "spec.initContainers"), KUBE_CONTAINER_GATE) != NULL;
}

static void connect_if_possible(struct pod *pod, const json_t *object)
{
    static const struct control_events events = {on_message, on_break, on_silence};
    const struct driver_setup *setup = &pod->driver->setup;
    bool ran = pod->gate_runs;
    pod->gate_runs = json_at(status_of(object, KUBE_CONTAINER_GATE), "state.running") != NULL;
    if (pod->control && pod->gate_runs && !ran)
        control_hurry(pod->control);

    /* The gate listens well before Kubernetes says that it runs. */
    const char *ip = json_text_at(object, "status.podIP", NULL);
    if (pod->control || !ip || pod->state == POD_DISCARDED || pod->driver->has_let_go)
        return;
    pod->host = strchr(ip, ':') ? xasprintf("[%s]", ip) : xstrdup(ip);
    AUTO_FREE char *address = xasprintf("%s:%d", pod->host, POD_PORT_CONTROL);
    AUTO_FREE char *token = pod_control_token(setup->role->role_token, pod->uid, setup->fence);
    pod->control = control_new(pod->driver->loop, address, token, &events, pod);
}

/* How the container last ended; NULL if it never has. */
static const json_t *ending_of(const json_t *object, const char *container)
{
    const json_t *status = status_of(object, container);
    const json_t *ending = json_at(status, "state.terminated");
    return ending ? ending : json_at(status, "lastState.terminated");
}

static bool has_finished(const json_t *object)
{
    const char *phase = json_text_at(object, "status.phase", NULL);
    return text_equal(phase, "Failed") || text_equal(phase, "Succeeded");
}

/* The gate mostly says so first, and better. */
static void tell_tenant(struct pod *pod, const json_t *object)
{
    const json_t *function =
        ending_of(object, KUBE_CONTAINER_SIDECAR) ?: ending_of(object, KUBE_CONTAINER_FUNCTION);
    if (pod->is_deleted)
        tenant_on_leaving(pod->tenant);
    if (pod->is_image)
        image_tenant_on_status(pod->tenant, object, status_of(object, KUBE_CONTAINER_FUNCTION));
    if (!function && !ending_of(object, KUBE_CONTAINER_GATE) && !has_finished(object))
        return;

    AUTO_FREE char *trouble = pod_trouble(object);
    tenant_on_lost(pod->tenant, &(struct container_exit){
                                    .message = trouble ? trouble : "a container of its pod ended",
                                    .out_of_memory = text_equal(
                                        json_text_at(function, "reason", NULL), "OOMKilled"),
                                });
}

static struct pod *add_pod(struct driver *driver, const json_t *object)
{
    struct pod *pod = xmalloc(sizeof *pod);
    *pod = (struct pod){
        .driver = driver,
        .name = xstrdup(json_text_at(object, "metadata.name", "")),
        .uid = xstrdup(json_text_at(object, "metadata.uid", "")),
        .trust = xstrdup(json_text_at(object, "metadata.annotations." ANNOTATION_TRUST, "")),
        .is_image = runs_image(object),
        .has_sidecar =
            status_in(json_at(object, "spec.initContainers"), KUBE_CONTAINER_SIDECAR) != NULL,
        .chore = timer_new(driver->loop, do_chore, pod),
    };
    map_put(&driver->pods, slice_of(pod->uid), pod);
    timer_start(pod->chore, WARNINGS_MS);
    return pod;
}

static struct pod *find_pod(const struct driver *driver, const json_t *object)
{
    return map_get(&driver->pods, slice_of(json_text_at(object, "metadata.uid", "")));
}

void pod_put(json_t *object, void *arg)
{
    struct pod *pod = find_pod(arg, object);
    pod = pod ? pod : add_pod(arg, object);

    const char *extra_for = json_text_at(object, "metadata.labels." LABEL_EXTRA, NULL);
    replace_string(&pod->pool_name, json_text_at(object, "metadata.labels." LABEL_POOL, extra_for));
    pod->is_extra = extra_for != NULL;
    pod->is_deleted = json_at(object, "metadata.deletionTimestamp") != NULL;
    connect_if_possible(pod, object);
    if (pod->tenant) {
        tell_tenant(pod, object);
        return;
    }

    set_trouble(pod, pod->state == POD_BOOTING ? pod_trouble(object) : NULL);
    pod_pool_place(pod);
    if (has_finished(object) && pod->pool && pod->trouble)
        pod_discard(pod, pod_pool_on_boot_failure(pod->pool, pod->trouble));
    else if (ending_of(object, KUBE_CONTAINER_SIDECAR) && pod->pool)
        pod_discard(pod, pod_pool_on_boot_failure(pod->pool, pod->trouble ?: "its sidecar ended"));
    else if (has_finished(object) ||
             (pod->state == POD_BOOTING && !pod->pool_name && !pod->control))
        pod_discard(pod, 0);
}

void pod_remove(json_t *object, void *arg)
{
    struct driver *driver = arg;
    struct pod *pod = find_pod(driver, object);
    if (!pod)
        return;
    if (pod->tenant)
        tenant_on_pod_gone(pod->tenant);
    enter(pod, POD_DISCARDED);

    map_remove(&driver->pods, slice_of(pod->uid));
    client_cancel(pod->call);
    timer_free(pod->chore);
    pod_log_free(pod->log);
    control_free(pod->control);
    json_decref(pod->greeting);
    json_decref(pod->wanted_labels);
    free(pod->refusal);
    free(pod->trouble);
    free(pod->pool_name);
    free(pod->trust);
    free(pod->host);
    free(pod->uid);
    free(pod->name);
    free(pod);
}
