/* All that a step can write is in one volume, so that one limit covers it. The gate has the whole,
 * and the step's container has parts of it in the places that a sandbox has them. */
#include "builder/kubernetes/job_spec.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "builder/kubernetes/runner.h"
#include "builder/places.h"
#include "kube/names.h"
#include "kube/pod_spec.h"
#include "model/pod.h"
#include "sandbox/launcher.h"

#define WORK_VOLUME "kaon-work"

/* The builder deletes its Jobs. These are for when there is no builder. */
enum { OVERTIME_SECONDS = 60, LINGER_SECONDS = 60 };
enum { LONGEST_NAME_PART = 32 };

struct layout {
    json_t *mounts; /* of the step's container */
    json_t *places; /* for the init container to make; the kubelet would give them to root */
};

static void show(struct layout *layout, const char *below, bool is_folder, const char *path,
                 bool is_writable)
{
    json_array_append_new(layout->mounts,
                          json_pack("{ss ss ss sb}", "name", WORK_VOLUME, "subPath", below,
                                    "mountPath", path, "readOnly", !is_writable));
    json_array_append_new(layout->places,
                          json_sprintf(POD_WORK "/%s%s", below, is_folder ? "/" : ""));
}

static bool runtime_mounts(const json_t *runtime, const char *path)
{
    const json_t *mounts = json_at(runtime, "spec.pod.volumeMounts");
    for (size_t i = 0; i < json_array_size(mounts); i++)
        if (text_equal(json_text_at(json_array_get(mounts, i), "mountPath", NULL), path))
            return true;
    return false;
}

static void show_passed(struct layout *layout, const struct job_order *order)
{
    for (size_t i = 0; i < json_array_size(order->passed); i++) {
        const json_t *one = json_array_get(order->passed, i);
        const char *path = json_text_at(one, "path", "");
        AUTO_FREE char *below = xasprintf(POD_WORK_PASSED "/%zu", i);
        if (!runtime_mounts(order->step->runtime, path))
            show(layout, below, json_bool_at(one, "isFolder", false), path, false);
    }
}

static void lay_out(struct layout *layout, const struct job_order *order)
{
    const struct places *places = &places_isolated;
    show(layout, POD_WORK_ROOT, true, places->root, true);
    show(layout, POD_WORK_BUILD, true, places->build, true);
    show(layout, "tmp", true, places->tmp, true);
    show(layout, "tools", true, POD_BUILD_TOOLS, true);
    json_array_append_new(layout->places, json_string(POD_WORK "/" POD_WORK_HOME "/"));
    json_array_append_new(layout->places, json_string(POD_WORK "/" POD_WORK_BUILD "/cache/"));

    /* Mount points in a volume that is read-only there. */
    json_array_append_new(layout->places, json_sprintf("%s/", places->build));
    json_array_append_new(layout->places, json_string(POD_BUILD_TOOLS "/"));

    if (order->step->layer) {
        AUTO_FREE char *path = xasprintf("%s/%s", places->root, order->step->folder);
        show(layout, POD_WORK_LAYER, true, path, false);
    }
    show_passed(layout, order);
}

static json_t *container_named(const json_t *spec, const char *name)
{
    const json_t *containers = json_at(spec, "containers");
    for (size_t i = 0; i < json_array_size(containers); i++)
        if (text_equal(json_text_at(json_array_get(containers, i), "name", NULL), name))
            return json_array_get(containers, i);
    return NULL;
}

static void show_whole_volume(json_t *container)
{
    json_array_append_new(json_at(container, "volumeMounts"),
                          json_pack("{ss ss}", "name", WORK_VOLUME, "mountPath", POD_WORK));
}

static void add_work_volume(json_t *spec, const struct settings *settings, json_t *mounts)
{
    json_t *limit = json_sprintf("%" PRId64, places_disk_limit(settings));
    json_array_append_new(json_at(spec, "volumes"), json_pack("{ss s{so}}", "name", WORK_VOLUME,
                                                              "emptyDir", "sizeLimit", limit));
    show_whole_volume(json_array_get(json_at(spec, "initContainers"), 0));
    show_whole_volume(container_named(spec, KUBE_CONTAINER_GATE));
    json_array_extend(json_at(container_named(spec, KUBE_CONTAINER_FUNCTION), "volumeMounts"),
                      mounts);
}

/* In the form of one of build.tools, or NULL if the runtime has none. */
static json_t *describe_interpreter(const json_t *runtime)
{
    const char *name = launcher_interpreter_name(runtime);
    if (!name)
        return NULL;
    return json_pack("{ss sO*}", "program", name, "locate", json_at(runtime, "spec.run.locate"));
}

static int make_template(const struct job_order *order, json_t **ret, struct error *err)
{
    const struct step_order *step = order->step;
    AUTO_JSON json_t *mounts = json_array();
    AUTO_JSON json_t *places = json_array();
    lay_out(&(struct layout){mounts, places}, order);

    AUTO_JSON json_t *setup =
        json_pack("{sO sO* so*}", "places", places, "tools", json_at(step->toolchain, "tools"),
                  "interpreter", describe_interpreter(step->runtime));
    struct pod_order pod_order = {
        .purpose = POD_FOR_BUILD,
        .role = order->role,
        .runtime = step->runtime,
        .memory = step->memory,
        .network = step->network,
        .more_setup = setup,
    };
    int r = pod_spec_make(&pod_order, ret, err);
    if (r == 0)
        add_work_volume(json_at(*ret, "spec"), &order->role->settings, mounts);
    return r;
}

int job_spec_make(const struct job_order *order, json_t **ret, struct error *err)
{
    const struct step_order *step = order->step;
    json_t *template = NULL;
    int r = make_template(order, &template, err);
    if (r < 0)
        return r;

    AUTO_FREE char *name = xasprintf("build-%.*s-%s", LONGEST_NAME_PART, step->function, order->id);
    kube_mend_name(name);
    json_t *labels = json_at(template, "metadata.labels");
    json_object_update_new(labels, json_pack("{ss so so so}", LABEL_JOB, name, "kaon/namespace",
                                             kube_label_of(step->namespace), "kaon/function",
                                             kube_label_of(step->function), LABEL_FENCE,
                                             json_sprintf("%" PRId64, order->fence)));

    json_int_t deadline = step->timeout_ms / SECOND_MS + OVERTIME_SECONDS;
    json_t *spec = json_pack("{si sI si so}", "backoffLimit", 0, "activeDeadlineSeconds", deadline,
                             "ttlSecondsAfterFinished", LINGER_SECONDS, "template", template);
    *ret = json_pack("{ss ss s{ss sO} so}", "apiVersion", "batch/v1", "kind", "Job", "metadata",
                     "name", name, "labels", labels, "spec", spec);
    return 0;
}
