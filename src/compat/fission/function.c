#include "base/text.h"
#include "compat/container.h"
#include "compat/fission/fission.h"

enum {
    USUAL_TIMEOUT = 60,
    USUAL_IDLE_TIMEOUT = 120,
    USUAL_SPECIALIZATION_TIMEOUT = 120,
    USUAL_CONCURRENCY = 500,
    USUAL_PORT = 8888,
};

#define STRATEGY "InvokeStrategy.ExecutionStrategy"

/* To Fission a zero is a value that was never set. */
static int64_t positive(struct field *field, int64_t usual)
{
    int64_t value = field_int(field, "", 0);
    return value > 0 ? value : usual;
}

static void set_seconds(struct draft *draft, const char *path, struct field *field, int64_t usual)
{
    draft_set_seconds(draft, path, positive(field, usual), field);
}

static void set_count(struct draft *draft, const char *path, struct field *field, int64_t usual)
{
    int64_t count = positive(field, usual);
    if (count)
        draft_set(draft, path, json_integer(count), field);
}

/* Scaling */

static void scale_as_pool(struct field *spec, struct draft *draft)
{
    static const char *const not_for_pools[] = {"MinScale", "MaxScale", "TargetCPUPercent"};
    set_count(draft, "spec.scale.min", field_at(spec, "retainPods"), 0);
    set_count(draft, "spec.scale.max", field_at(spec, "concurrency"), USUAL_CONCURRENCY);
    set_count(draft, "spec.scale.concurrency", field_at(spec, "requestsPerPod"), 1);
    for (size_t i = 0; i < ARRAY_LEN(not_for_pools); i++)
        field_decline(field_at(spec, STRATEGY), not_for_pools[i], "poolmgr has no use for it");
}

/* A Deployment's pods take as many calls as come, so that is left to the runtime. */
static void scale_as_deployment(struct field *spec, struct draft *draft)
{
    struct field *strategy = field_at(spec, STRATEGY), *least = field_at(strategy, "MinScale");
    set_count(draft, "spec.scale.min", least, 0);
    set_count(draft, "spec.scale.max", field_at(strategy, "MaxScale"), positive(least, 1));
    field_decline(strategy, "TargetCPUPercent", "instances scale by their calls, not by CPU");
    if (field_int(spec, "requestsPerPod", 0) > 1)
        set_count(draft, "spec.scale.concurrency", field_at(spec, "requestsPerPod"), 0);
    if (field_int(spec, "concurrency", 0) != USUAL_CONCURRENCY)
        field_decline(spec, "concurrency", "it is for poolmgr; MaxScale is the limit");
}

/* Only that server has WebSockets in Python. Nothing in a Node function's objects tells of them. */
static void advise_on_websockets(struct field *spec, struct draft *draft)
{
    const json_t *object = draft_object(draft);
    if (text_equal(json_text_at(object, "spec.env.WSGI_FRAMEWORK", NULL), "GEVENT") &&
        json_int_at(object, "spec.scale.concurrency", 1) == 1)
        field_notice(spec, "environment",
                     "a WebSocket holds one of an instance's slots, so raise requestsPerPod if "
                     "several are to share `clients`");
}

/* Secrets and ConfigMaps */

static void mount_all(struct field *references, enum kind_id kind, struct draft *draft)
{
    const char *own = field_owner(references)->namespace;
    FIELD_FOR_ITEMS(reference, references, "") {
        const char *name = field_text(reference, "name", "");
        const char *namespace = field_text(reference, "namespace", own);
        const char *mount_path = field_text(reference, "mountPath", NULL);
        AUTO_FREE char *path =
            mount_path
                ? xasprintf("/%s/%s", kinds[kind].plural, mount_path + strspn(mount_path, "/"))
                : xasprintf("/%s/%s/%s", kinds[kind].plural, namespace, name);
        container_mount(field_at(reference, "name"), kind, path, draft);
        if (!text_equal(namespace, own))
            field_warn(reference, "namespace",
                       "is not honoured: a function sees only its own namespace, so %s is taken "
                       "from %s",
                       name, own);
    }
}

/* What runs */

static void read_image(struct field *spec, struct draft *draft)
{
    static const char *const lists[] = {"command", "args"};
    struct field *container = field_at(spec, "podspec.containers.0");
    struct field *port = field_at(container, "ports.0.containerPort");
    draft_set_text(draft, "spec.source.image", field_required(container, "image"),
                   field_at(container, "image"));
    set_count(draft, "spec.source.port", port, USUAL_PORT);
    field_skip(container, "ports.0.name");
    field_skip_if(container, "ports.0.protocol", "TCP");
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        AUTO_FREE char *path = xasprintf("spec.source.%s", lists[i]);
        FIELD_FOR_ITEMS(word, container, lists[i])
            draft_append(draft, path, json_string(field_text(word, "", "")), word);
    }
    field_skip(spec, "environment.namespace");
    field_skip(spec, "package.packageref.namespace");
}

static bool check_environment(struct field *reference,
                              const struct fission_environment *environment)
{
    const char *name = field_required(reference, "name");
    const char *runtime = environment->language.runtime;
    if (!name)
        return false;
    if (!runtime)
        field_fault(reference, "name",
                    "there is no Environment %s; add it, or name a runtime with --runtime-for "
                    "%s=RUNTIME",
                    name, name);
    else if (!environment->foreign)
        field_notice(reference, "name", "there is no Environment %s, so the runtime is %s", name,
                     runtime);
    else if (environment->own_image && environment->foreign->options->one_machine)
        field_fault(reference, "name",
                    "the image of the Environment %s tells of no language, and only a cluster can "
                    "run images; name a runtime with --runtime-for %s=RUNTIME",
                    name, name);
    return runtime && !(environment->foreign && environment->foreign->failed);
}

static void read_code(struct field *spec, struct draft *draft)
{
    struct field *reference = field_at(spec, "package.packageref");
    struct fission_environment environment = fission_environment_of(field_at(spec, "environment"));
    struct foreign *package = fission_follow(reference, "Package");
    if (field_required(reference, "name") && !package)
        field_fault(reference, "name", "there is no Package %s", field_text(reference, "name", ""));

    /* Whichever is at fault has said so. */
    if (!check_environment(field_at(spec, "environment"), &environment) || !package ||
        package->failed) {
        field_owner(spec)->failed = true;
        return;
    }
    draft_set_text(draft, "spec.runtime", environment.language.runtime,
                   field_at(spec, "environment.name"));
    draft_set_text(draft, "spec.style", environment.style, field_at(spec, "environment.name"));

    struct field *entrypoint = field_at(spec, "package.functionName");
    if (environment.version == 1 && !fission_package_is_built(package) &&
        !fission_package_is_tree(package))
        field_decline(entrypoint, "",
                      "in an Environment of version 1, one file has no entry points");
    else
        draft_set_text(draft, "spec.handler", field_text(entrypoint, "", NULL), entrypoint);
    fission_package_furnish(package, &environment, draft, field_at(reference, "name"));
    fission_environment_furnish(&environment, draft);
}

void fission_translate_function(struct foreign *function)
{
    struct field *spec = field_at(function->root, "spec"), *strategy = field_at(spec, STRATEGY);
    struct draft *draft = draft_new(function, KIND_FUNCTION, NULL);
    const char *executor = field_text(strategy, "ExecutorType", "poolmgr");
    bool is_pooled = text_equal(executor, "poolmgr"), is_image = text_equal(executor, "container");
    if (!is_pooled && !is_image && !text_equal(executor, "newdeploy"))
        field_fault(strategy, "ExecutorType", "must be poolmgr, newdeploy or container");
    field_skip_if(spec, "InvokeStrategy.StrategyType", "execution");

    if (is_image)
        read_image(spec, draft);
    else
        read_code(spec, draft);
    container_read_resources(field_at(spec, "resources"), draft);
    container_read_pod(field_at(spec, "podspec"), draft);
    container_read_variables(spec, draft, "spec.env");
    mount_all(field_at(spec, "secrets"), KIND_SECRET, draft);
    mount_all(field_at(spec, "configmaps"), KIND_CONFIG, draft);

    /* An image is told its port in any case. */
    if (is_image)
        json_object_del(json_at(draft_object(draft), "spec.env"), "PORT");

    set_seconds(draft, "spec.timeout", field_at(spec, "functionTimeout"), USUAL_TIMEOUT);
    set_seconds(draft, "spec.loadTimeout", field_at(strategy, "SpecializationTimeout"),
                USUAL_SPECIALIZATION_TIMEOUT);
    set_seconds(draft, "spec.scale.idle", field_at(spec, "idletimeout"), USUAL_IDLE_TIMEOUT);
    field_decline(spec, "onceOnly", "an instance serves one call after another");
    if (is_pooled)
        scale_as_pool(spec, draft);
    else
        scale_as_deployment(spec, draft);
    advise_on_websockets(spec, draft);
}

bool fission_function_is_affected(struct foreign *function)
{
    struct field *spec = field_at(function->root, "spec");
    struct foreign *environment = fission_follow(field_at(spec, "environment"), "Environment");
    struct foreign *package = fission_follow(field_at(spec, "package.packageref"), "Package");
    return package && (package->given || (environment && environment->given &&
                                          fission_environment_has_changed(environment)));
}
