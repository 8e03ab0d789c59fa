#include "executor/recipe.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/text.h"
#include "executor/inputs.h"
#include "executor/keys.h"
#include "executor/workload.h"
#include "model/links.h"

static void set_runtime(struct executor *executor, const char *namespace, const char *name,
                        json_t *object)
{
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    json_decref(object ? map_put(&executor->runtimes, slice_of(key), json_incref(object))
                       : map_remove(&executor->runtimes, slice_of(key)));
    if (executor->ops->note_runtime)
        executor->ops->note_runtime(executor->driver, namespace, name, object);

    MAP_FOR_EACH(entry, &executor->functions) {
        struct function *function = entry->value;
        LIST_FOR_EACH(workload, &function->workloads, struct workload, node)
            if (text_equal(workload->revision.runtime, name))
                workload_touch_recipe(workload);
    }
}

void recipe_put_runtime(struct executor *executor, json_t *object)
{
    set_runtime(executor, json_text_at(object, "metadata.namespace", ""),
                json_text_at(object, "metadata.name", ""), object);
}

void recipe_remove_runtime(struct executor *executor, const char *namespace, const char *name)
{
    set_runtime(executor, namespace, name, NULL);
}

static json_t *find_runtime(const struct workload *workload)
{
    const char *const namespaces[] = {workload->revision.namespace, "default"};
    json_t *runtime = NULL;
    for (size_t i = 0; !runtime && i < ARRAY_LEN(namespaces); i++) {
        AUTO_FREE char *key = xasprintf("%s/%s", namespaces[i], workload->revision.runtime);
        runtime = map_get(&workload->executor->runtimes, slice_of(key));
    }
    return runtime;
}

/* The controller has matched the two, but a Runtime can be changed afterwards. */
static int check_fit(const struct workload *workload, const json_t *runtime, struct error *err)
{
    const struct revision *revision = &workload->revision;
    bool is_image = revision->image.reference != NULL;
    if (is_image && !workload->executor->role->in_cluster)
        return error_say(err, -ENOTSUP,
                         "a ready-made image needs Kubernetes, and this server is one machine; "
                         "deploy the program itself, with --runtime server");
    if (!runtime)
        return error_say(
            err, -ENOENT,
            "the runtime \"%s\" does not exist; `kaon get runtimes` lists those that do",
            revision->runtime);
    if (is_image != json_bool_at(runtime, "spec.images", false))
        return error_say(err, -EINVAL, "the runtime \"%s\" no longer runs %s", revision->runtime,
                         is_image ? "ready-made images" : "code");
    const char *sidecar = json_text_at(runtime, "spec.run.sidecar.image", NULL);
    if (sidecar && !workload->executor->role->in_cluster)
        return error_say(err, -ENOTSUP,
                         "the runtime \"%s\" runs the image %s, which needs Kubernetes, and this "
                         "server is one machine; choose a built-in runtime with --runtime, or "
                         "for `kaon apply` with --runtime-for",
                         revision->runtime, sidecar);
    return 0;
}

static void change_runtime(struct workload *workload, json_t *runtime)
{
    struct executor *executor = workload->executor;
    struct error ignored; /* until there is something to load */
    bool fits = check_fit(workload, runtime, &ignored) == 0;
    struct program *program =
        fits ? executor->ops->prepare(executor->driver, workload->object, runtime) : NULL;
    executor->ops->release(workload->recipe.program);
    workload->recipe.program = program;
    workload->recipe.most_forks =
        program && executor->ops->most_forks ? executor->ops->most_forks(program) : 0;
    json_decref(workload->recipe.runtime);
    workload->recipe.runtime = json_incref(runtime);
}

/* The same in the next executor, which can so tell whether what it adopts is current. The size of
 * the runtime's pool is no part of it. */
static struct digest fingerprint_of(const struct workload *workload)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%" PRId64 " ", workload->recipe.slots);
    if (workload->recipe.runtime)
        json_append(&text, json_at(workload->recipe.runtime, "spec.run"));
    if (workload->executor->role->in_cluster && json_at(workload->recipe.runtime, "spec.pod"))
        json_append(&text, json_at(workload->recipe.runtime, "spec.pod"));
    AUTO_JSON json_t *links = links_of_container(workload->recipe.runtime, &workload->revision);
    if (links)
        json_append(&text, links);
    inputs_append_versions(workload, &text);
    return digest_of(buffer_slice(&text));
}

static int64_t default_slots(const json_t *runtime, const char *style)
{
    const json_t *of_style = json_object_get(json_at(runtime, "spec.styleConcurrency"), style);
    return json_int_at(of_style, "", json_int_at(runtime, "spec.concurrency", 1));
}

bool recipe_refresh(struct workload *workload)
{
    if (!workload->recipe.needs_refresh)
        return false;
    workload->recipe.needs_refresh = false;

    json_t *runtime = find_runtime(workload);
    if (runtime != workload->recipe.runtime)
        change_runtime(workload, runtime);

    int64_t concurrency = workload->function->scale.concurrency;
    workload->recipe.slots =
        concurrency ? concurrency : default_slots(runtime, workload->revision.style);

    struct digest fingerprint = fingerprint_of(workload);
    if (text_equal(fingerprint.text, workload->recipe.fingerprint))
        return false;
    replace_string(&workload->recipe.fingerprint, fingerprint.text);
    replace_string(&workload->unforkable, NULL);
    return true;
}

bool recipe_can_fork(const struct workload *workload)
{
    return workload->revision.fork && !workload->unforkable &&
           json_bool_at(workload->recipe.runtime, "spec.run.forks", false);
}

int recipe_collect(const struct workload *workload, json_t **ret_files, struct error *err)
{
    if (keys_are_awaited(workload->executor->keys, workload->revision.signatures))
        return -EAGAIN;
    AUTO_JSON json_t *files = NULL;
    int r = check_fit(workload, workload->recipe.runtime, err);
    if (r == 0)
        r = inputs_collect(workload, &files, err);
    if (r == 0)
        r = links_add_files(workload->recipe.runtime, &workload->revision, files, err);
    if (r == 0)
        *ret_files = take_ptr(&files);
    return r;
}

void recipe_release(struct workload *workload)
{
    change_runtime(workload, NULL);
    inputs_unsubscribe(workload);
    free(workload->recipe.fingerprint);
}
