#include "builder/kubernetes/verdict.h"

#include "base/text.h"
#include "kube/pod_spec.h"

static const json_t *find_entry(const json_t *list, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (text_equal(json_text_at(json_array_get(list, i), key, NULL), value))
            return json_array_get(list, i);
    return NULL;
}

static const json_t *state_of(const json_t *pod, const char *container)
{
    return json_at(find_entry(json_at(pod, "status.containerStatuses"), "name", container),
                   "state");
}

bool verdict_ran_out_of_memory(const json_t *pod)
{
    const json_t *state = state_of(pod, KUBE_CONTAINER_FUNCTION);
    return text_equal(json_text_at(state, "terminated.reason", NULL), "OOMKilled");
}

static bool has_started(const json_t *pod, const char *container)
{
    const json_t *state = state_of(pod, container);
    return json_at(state, "running") || json_at(state, "terminated");
}

static bool has_crashed(const json_t *pod, const char *container)
{
    return json_int_at(state_of(pod, container), "terminated.exitCode", 0) != 0;
}

/* NULL while the pod can still do its work. */
static char *cause_of_loss(const json_t *pod)
{
    /* Set for an eviction, a preemption, or a node that has gone. */
    const json_t *disruption =
        find_entry(json_at(pod, "status.conditions"), "type", "DisruptionTarget");
    if (text_equal(json_text_at(disruption, "status", NULL), "True"))
        return xasprintf("Kubernetes ended the pod (%s: %s)",
                         json_text_at(disruption, "reason", "Unknown"),
                         json_text_at(disruption, "message", ""));
    if (json_at(pod, "metadata.deletionTimestamp"))
        return xstrdup("its pod was deleted");

    const char *phase = json_text_at(pod, "status.phase", NULL);
    if (!text_equal(phase, "Failed") && !text_equal(phase, "Succeeded") &&
        !has_crashed(pod, KUBE_CONTAINER_GATE) && !has_crashed(pod, KUBE_CONTAINER_FUNCTION))
        return NULL;
    if (json_at(pod, "status.reason"))
        return xasprintf("Kubernetes ended the pod (%s: %s)",
                         json_text_at(pod, "status.reason", ""),
                         json_text_at(pod, "status.message", ""));
    return pod_trouble(pod) ?: xstrdup("its pod ended unexpectedly");
}

enum verdict verdict_of(const json_t *pod, char **ret_cause)
{
    if ((*ret_cause = cause_of_loss(pod)))
        return VERDICT_LOST;
    if ((*ret_cause = pod_trouble(pod)))
        return json_at(pod, "spec.nodeName") ? VERDICT_STUCK : VERDICT_UNPLACED;
    bool runs = json_at(pod, "status.podIP") && has_started(pod, KUBE_CONTAINER_GATE) &&
                has_started(pod, KUBE_CONTAINER_FUNCTION);
    return runs ? VERDICT_RUNNING : VERDICT_STARTING;
}
