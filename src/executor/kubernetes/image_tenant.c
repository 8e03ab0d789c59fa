#include "executor/kubernetes/image_tenant.h"

#include <inttypes.h>
#include <signal.h>

#include "base/text.h"
#include "executor/kubernetes/control.h"
#include "executor/kubernetes/pod_log.h"
#include "executor/kubernetes/pod_pool.h"
#include "kube/image_pod.h"
#include "sandbox/log_record.h"

enum { LOAD_SLACK_MS = 1000 }; /* the gate keeps the loadTimeout too, and knows more */

/* The time to pull the image is no part of its loadTimeout. */
static void on_started(struct container *container)
{
    struct pod *pod = container->pod;
    pod->log = pod_log_new(pod, NULL);
    if (container->state != TENANT_LOADING)
        return;
    control_say(pod->control, "running");
    timer_start(container->deadline, container->program->revision.load_timeout_ms + LOAD_SLACK_MS);
}

static char *describe_ending(const struct container *container, const json_t *ending)
{
    const char *output = json_text_at(ending, "message", "");
    if (text_equal(json_text_at(ending, "reason", NULL), "StartError"))
        return xasprintf("the image cannot be started: %s", output);

    AUTO_BUFFER struct buffer words = {0};
    bool is_loading = container->state == TENANT_LOADING;
    for (struct slice rest = slice_of(output); is_loading && rest.length;) {
        struct log_record record = {.stream = "stderr", .text = slice_split(&rest, '\n')};
        log_record_keep_words(&record, &words);
    }
    return xasprintf("the process exited with status %" PRId64 "%s%s",
                     json_int_at(ending, "exitCode", 0), is_loading ? " while loading" : "",
                     buffer_string(&words));
}

/* A container runtime can miss the kernel's notice of a quick kill for memory. But nothing else
 * sends SIGKILL to a pod that is not being deleted. */
static bool ran_out_of_memory(const json_t *ending)
{
    const char *reason = json_text_at(ending, "reason", NULL);
    return text_equal(reason, "OOMKilled") ||
           (text_equal(reason, "Error") && json_int_at(ending, "exitCode", 0) == 128 + SIGKILL);
}

static void on_ended(struct container *container, const json_t *ending)
{
    AUTO_FREE char *message = describe_ending(container, ending);
    /* We stop one whose calls break, and only now learn why they did. */
    if (container->state == TENANT_STOPPING) {
        free((char *)container->exit.message);
        container->exit.message = NULL;
    }
    struct container_exit exit = {
        .message = message,
        .out_of_memory = ran_out_of_memory(ending),
    };
    container->pod->keep_ms = IMAGE_LAST_LOGS_MS;
    tenant_on_lost(container, &exit);
}

/* Only the kubelet can see an image's user, so the first pod of a revision finds out. */
static void try_with_our_user(struct container *container)
{
    if (container->program)
        pod_pool_pick_user(container->program->pool);
    tenant_on_lost(container, &(struct container_exit){.message = "the image needs another user",
                                                       .transient = true});
}

void image_tenant_on_status(struct container *container, const json_t *object, const json_t *status)
{
    const json_t *ending = json_at(status, "state.terminated");
    if (!container->pod->log && (ending || json_at(status, "state.running")))
        on_started(container);
    if (container->is_leaving)
        return;

    AUTO_FREE char *trouble = pod_trouble(object);
    bool was_evicted = json_at(object, "status.reason") != NULL;
    if (ending && !was_evicted)
        on_ended(container, ending);
    else if (image_pod_lacks_user(status))
        try_with_our_user(container);
    else if (trouble)
        tenant_on_lost(container, &(struct container_exit){.message = trouble});
}
