/* What a pod's status says is wrong with it. */
#include <inttypes.h>

#include "base/text.h"
#include "kube/pod_spec.h"

enum { LONGEST_QUOTE = 500 };

/* "REASON: MESSAGE", on one line. A container's own last output can be in it. */
static char *quote(const json_t *state)
{
    char message[LONGEST_QUOTE];
    text_copy(message, sizeof message, json_text_at(state, "message", ""));
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';

    struct slice trimmed = slice_trim(slice_of(message));
    return xasprintf("%s%s%.*s", json_text_at(state, "reason", "Unknown"),
                     trimmed.length ? ": " : "", SLICE_ARGS(trimmed));
}

static char *container_trouble(const json_t *status)
{
    const char *name = json_text_at(status, "name", "");
    const json_t *waiting = json_at(status, "state.waiting");
    const char *reason = json_text_at(waiting, "reason", NULL);

    const json_t *ended = text_equal(reason, "CrashLoopBackOff")
                              ? json_at(status, "lastState.terminated")
                              : json_at(status, "state.terminated");
    if (json_int_at(ended, "exitCode", 0) != 0) {
        AUTO_FREE char *said = quote(ended);
        return xasprintf("the container %s ended with status %" PRId64 " (%s)", name,
                         json_int_at(ended, "exitCode", 0), said);
    }

    if (!reason || text_equal(reason, "ContainerCreating") || text_equal(reason, "PodInitializing"))
        return NULL;
    AUTO_FREE char *said = quote(waiting);
    if (strstr(reason, "Image") || text_equal(reason, "RegistryUnavailable"))
        return xasprintf("the image %s cannot be pulled (%s)", json_text_at(status, "image", ""),
                         said);
    return xasprintf("the container %s cannot start (%s)", name, said);
}

static char *first_trouble(const json_t *statuses)
{
    char *trouble = NULL;
    for (size_t i = 0; !trouble && i < json_array_size(statuses); i++)
        trouble = container_trouble(json_array_get(statuses, i));
    return trouble;
}

static char *scheduling_trouble(const json_t *conditions)
{
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        const json_t *condition = json_array_get(conditions, i);
        if (text_equal(json_text_at(condition, "type", NULL), "PodScheduled") &&
            text_equal(json_text_at(condition, "status", NULL), "False")) {
            AUTO_FREE char *said = quote(condition);
            return xasprintf("no node can take the pod (%s)", said);
        }
    }
    return NULL;
}

char *pod_trouble(const json_t *pod)
{
    const json_t *status = json_at(pod, "status");
    if (text_equal(json_text_at(status, "phase", NULL), "Failed") && json_at(status, "reason")) {
        AUTO_FREE char *said = quote(status);
        return xasprintf("Kubernetes ended the pod (%s)", said);
    }

    char *trouble = scheduling_trouble(json_at(status, "conditions"));
    if (!trouble)
        trouble = first_trouble(json_at(status, "initContainerStatuses"));
    if (!trouble)
        trouble = first_trouble(json_at(status, "containerStatuses"));
    return trouble;
}
