#include "builder/kubernetes/runner.h"

#include <inttypes.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/timer.h"
#include "builder/kubernetes/step.h"
#include "builder/kubernetes/venue.h"
#include "kube/pod_spec.h"

enum { SWEEP_RETRY_MS = 10000 };

/* Selects the builds of this builder, with "=", or those of all others, with "!=". */
static void add_selector(const struct runner *runner, const char *relation, struct buffer *path)
{
    AUTO_FREE char *selector = xasprintf(
        KUBE_LABEL_RELEASE "=%s," KUBE_LABEL_PART "=build," LABEL_FENCE "%s%" PRId64,
        json_text_at(runner->role->settings.kubernetes, "release", ""), relation, runner->fence);
    client_add_parameter(path, "labelSelector", selector);
}

static void on_swept(const struct client_reply *reply, void *arg)
{
    struct runner *runner = arg;
    if (reply->result == 0)
        return;
    log_warning("the Jobs of earlier builders were not removed: %s", reply->error.message);
    timer_start(runner->sweep, SWEEP_RETRY_MS);
}

static void sweep(void *arg)
{
    struct runner *runner = arg;
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s?propagationPolicy=Background", runner->jobs_path);
    add_selector(runner, "!=", &path);
    struct client_request request = {.method = "DELETE", .path = buffer_string(&path)};
    kube_send(runner->kube, &request, on_swept, runner);
}

static void on_pod(json_t *pod, void *arg)
{
    const struct runner *runner = arg;
    const json_t *name = json_object_get(json_at(pod, "metadata.labels"), LABEL_JOB);
    struct venue *venue = map_get(&runner->venues, slice_of(json_text_at(name, "", "")));
    if (venue)
        venue_see_pod(venue, pod);
}

/* It may have no labels. */
static void on_pod_removed(json_t *pod, void *arg)
{
    const struct runner *runner = arg;
    MAP_FOR_EACH(entry, &runner->venues)
        venue_miss_pod(entry->value, json_text_at(pod, "metadata.uid", ""));
}

static void take_over(struct runner *runner, int64_t fence)
{
    static const struct mirror_events events = {.put = on_pod, .remove = on_pod_removed};
    runner->fence = fence;
    sweep(runner);

    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "/api/v1/namespaces/%s/pods", runner->namespace);
    add_selector(runner, "=", &path);
    runner->pods = mirror_start(runner->kube, buffer_string(&path), &events, runner);
}

static int open_runner(const struct role *role, struct client *client, struct runner **ret,
                       struct error *err)
{
    const char *namespace = json_text_at(role->settings.kubernetes, "functionNamespace", NULL);
    if (!namespace)
        return error_say(err, -EINVAL, "the setting kubernetes.functionNamespace is needed");
    struct kube *kube = NULL;
    int r = fs_make_folders(AT_FDCWD, BUILDS_FOLDER, 0700, err);
    if (r == 0)
        r = kube_open_for_role(role->loop, &kube, err);
    if (r < 0)
        return r;

    /* A proxy in our environment is there for builds to inherit. */
    client_go_direct(client);
    struct runner *runner = xmalloc(sizeof *runner);
    *runner = (struct runner){
        .role = role,
        .client = client,
        .kube = kube,
        .namespace = namespace,
        .jobs_path = xasprintf("/apis/batch/v1/namespaces/%s/jobs", namespace),
        .sweep = timer_new(role->loop, sweep, runner),
    };
    *ret = runner;
    return 0;
}

/* Only a pod can look inside an image, so names stand for what is in it. Kaon's own image brings
 * the build scripts, and the node selector may choose a processor. */
static int find_toolchain(struct runner *runner, const json_t *runtime, const json_t *tools,
                          int64_t max_age_ms, json_t **ret, struct error *err)
{
    (void)max_age_ms;
    (void)err;
    AUTO_JSON json_t *facts = json_pack(
        "[s O? O? O? O? O]", KAON_VERSION, json_at(runner->role->settings.kubernetes, "image"),
        json_at(runtime, "spec.run.image"), json_at(runtime, "spec.build.image"),
        json_at(runtime, "spec.pod.nodeSelector"), tools);
    AUTO_FREE char *text = json_dumps(facts, JSON_SORT_KEYS);
    *ret = json_pack("{ss sO}", "fingerprint", digest_of(slice_of(text)).text, "tools", tools);
    return 0;
}

static bool is_idle(const struct runner *runner)
{
    return map_size(&runner->venues) == 0;
}

const struct step_driver step_driver_kubernetes = {
    .open = open_runner,
    .take_over = take_over,
    .find_toolchain = find_toolchain,
    .start = pod_step_start,
    .stop = pod_step_stop,
    .is_idle = is_idle,
};
