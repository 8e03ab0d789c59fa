#include "executor/kubernetes/kubernetes.h"

#include "base/clock.h"
#include "base/text.h"
#include "executor/kubernetes/bundle_cache.h"
#include "executor/kubernetes/deployments.h"
#include "executor/kubernetes/pod.h"
#include "executor/kubernetes/pod_log.h"
#include "executor/kubernetes/pod_pool.h"
#include "executor/kubernetes/processes.h"
#include "executor/kubernetes/tenant.h"
#include "kube/owner.h"
#include "model/name.h"
#include "model/pod_pass.h"

enum {
    STARTUP_POLL_MS = 10,
    GREETING_MS = 2000, /* for the pods that we find to say what they run */
    STARTUP_PATIENCE_MS = 3000,
    ANCHOR_RETRY_MS = 1000,
    MOST_PROBLEMS = 10,
    MOST_CACHED_BUNDLES = 256,
};

#define MOST_CACHED_BYTES (2 * GIB)

char *kubernetes_explain(const struct client_reply *reply, const char *what, const char *pod_name)
{
    const char *verb = reply->status ? "refused" : "could not be asked";
    const char *said = reply->error.message;
    const char *name = pod_name ? strstr(said, pod_name) : NULL;
    if (!name)
        return xasprintf("Kubernetes %s to %s: %s", verb, what, said);
    return xasprintf("Kubernetes %s to %s: %.*s...%s", verb, what, (int)(name - said), said,
                     name + strlen(pod_name));
}

void kubernetes_add_problem(json_t *problems, const char *text)
{
    if (!text || json_array_size(problems) >= MOST_PROBLEMS)
        return;
    for (size_t i = 0; i < json_array_size(problems); i++)
        if (text_equal(json_string_value(json_array_get(problems, i)), text))
            return;
    json_array_append_new(problems, json_text(slice_of(text)));
}

/* Keys */

static void trust(struct driver *driver, json_t *keys)
{
    json_decref(driver->keys);
    driver->keys = json_incref(keys);

    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *role_key = pod_role_key(driver->setup.role->role_token);
    buffer_append(&text, slice_of(role_key));
    json_append(&text, keys);
    driver->trust = digest_of(buffer_slice(&text));
    MAP_FOR_EACH(entry, &driver->pools)
        pod_pool_renew(entry->value);
}

/* Programs and runtimes */

static struct program *prepare(struct driver *driver, json_t *revision, json_t *runtime)
{
    struct program *program = xmalloc(sizeof *program);
    *program = (struct program){
        .driver = driver,
        .holders = 1,
        .object = json_incref(revision),
        .revision = revision_read(revision),
    };
    program->pool = pod_pool_hold(driver, runtime, &program->revision);
    return program;
}

struct program *kubernetes_hold_program(struct program *program)
{
    program->holders++;
    return program;
}

void kubernetes_release_program(struct program *program)
{
    if (!program || --program->holders > 0)
        return;
    pod_pool_release(program->pool);
    json_decref(program->object);
    free(program);
}

/* A template's memory is shared with its forks, and counts towards the limit of each. */
static int64_t most_forks(const struct program *program)
{
    return MAX(pod_pool_memory(program->pool) / program->revision.memory, 1);
}

static bool is_kept_warm(const struct driver *driver, const char *namespace, const char *name)
{
    const json_t *names = json_at(driver->setup.role->settings.kubernetes, "warmRuntimes");
    for (size_t i = 0; i < json_array_size(names); i++)
        if (text_equal(json_string_value(json_array_get(names, i)), name))
            return text_equal(namespace, DEFAULT_NAMESPACE);
    return false;
}

static void keep_warm(struct driver *driver, const char *name, json_t *runtime)
{
    struct map *map = driver->startup ? &driver->early : &driver->warm;
    void *before = map_remove(map, slice_of(name));
    if (runtime)
        map_put(map, slice_of(name),
                driver->startup ? (void *)json_incref(runtime)
                                : pod_pool_hold(driver, runtime, NULL));
    if (driver->startup)
        json_decref(before);
    else if (before)
        pod_pool_release(before);
}

static void note_runtime(struct driver *driver, const char *namespace, const char *name,
                         json_t *runtime)
{
    MAP_FOR_EACH(entry, &driver->pools)
        pod_pool_note_runtime(entry->value, namespace, name, runtime);
    if (is_kept_warm(driver, namespace, name))
        keep_warm(driver, name, runtime);
}

/* Starting */

static void on_anchor(const struct client_reply *reply, void *arg)
{
    struct driver *driver = arg;
    free(take_ptr(&driver->anchor_trouble));
    if (reply->result < 0) {
        driver->anchor_trouble =
            kubernetes_explain(reply, "show the ConfigMap that owns the pods", NULL);
        timer_start(driver->anchor_retry, ANCHOR_RETRY_MS);
        return;
    }
    driver->owners = owner_references(reply->json);
}

static void fetch_anchor(void *arg)
{
    struct driver *driver = arg;
    owner_fetch(driver->kube, driver->setup.role->settings.kubernetes, OWNER_ANCHOR, on_anchor,
                driver);
}

static char *watch_trouble(const struct driver *driver)
{
    const char *trouble = mirror_trouble(driver->pod_mirror);
    return trouble ? xasprintf("the executor cannot follow its pods: %s", trouble) : NULL;
}

static bool pods_have_greeted(const struct driver *driver)
{
    if (clock_now_ms() - driver->listed_at >= GREETING_MS)
        return true;
    MAP_FOR_EACH(entry, &driver->pods)
        if (pod_owes_greeting(entry->value))
            return false;
    return true;
}

static void become_ready(struct driver *driver)
{
    timer_free(take_ptr(&driver->startup));
    MAP_FOR_EACH(entry, &driver->early) {
        keep_warm(driver, entry->key, entry->value);
        json_decref(entry->value);
    }
    map_release(&driver->early);
    driver->setup.driver_events->on_ready(driver->setup.arg);
}

/* Without the list of pods we would tell the routers that every instance has gone. */
static void check_startup(void *arg)
{
    struct driver *driver = arg;
    if (driver->keys && driver->owners && driver->listed_at && pods_have_greeted(driver)) {
        become_ready(driver);
        return;
    }
    AUTO_FREE char *trouble = watch_trouble(driver);
    const char *cause = trouble ? trouble : driver->anchor_trouble;
    if (cause && clock_now_ms() - driver->opened_at >= STARTUP_PATIENCE_MS)
        driver->setup.driver_events->on_held_up(cause, driver->setup.arg);
    timer_start(driver->startup, STARTUP_POLL_MS);
}

static void on_pods_listed(void *arg)
{
    struct driver *driver = arg;
    driver->listed_at = clock_now_ms();
}

static int open_driver(const struct driver_setup *setup, struct driver **ret, struct error *err)
{
    static const struct mirror_events pod_events = {pod_put, pod_remove, on_pods_listed};
    const struct role *role = setup->role;
    struct kube *kube;
    int r = kube_open_for_role(role->loop, &kube, err);
    if (r < 0)
        return r;

    const char *namespace = json_text_at(role->settings.kubernetes, "functionNamespace", "");
    struct driver *driver = xmalloc(sizeof *driver);
    *driver = (struct driver){
        .setup = *setup,
        .loop = role->loop,
        .kube = kube,
        .release = json_text_at(role->settings.kubernetes, "release", ""),
        .core_path = xasprintf("/api/v1/namespaces/%s", namespace),
        .apps_path = xasprintf("/apis/apps/v1/namespaces/%s", namespace),
        .anchor_retry = timer_new(role->loop, fetch_anchor, driver),
        .bundles = bundle_cache_new(setup->client, MOST_CACHED_BYTES, MOST_CACHED_BUNDLES),
        .startup = timer_new(role->loop, check_startup, driver),
        .opened_at = clock_now_ms(),
    };

    AUTO_FREE char *selector =
        xasprintf(KUBE_LABEL_RELEASE "=%s," KUBE_LABEL_PART "=function", driver->release);
    AUTO_BUFFER struct buffer pods = {0};
    buffer_printf(&pods, "%s/pods", driver->core_path);
    client_add_parameter(&pods, "labelSelector", selector);
    driver->pod_mirror = mirror_start(kube, buffer_string(&pods), &pod_events, driver);
    driver->deployments = deployments_start(driver, selector);

    fetch_anchor(driver);
    timer_start(driver->startup, STARTUP_POLL_MS);
    *ret = driver;
    return 0;
}

static void adopt(struct driver *driver,
                  void *(*claim)(const struct container_survivor *survivor, void *arg), void *arg)
{
    driver->claim = claim;
    driver->claim_arg = arg;
    MAP_FOR_EACH(entry, &driver->pods)
        pod_offer(entry->value);
    deployments_sweep_soon(driver->deployments);
}

static void let_go(struct driver *driver)
{
    driver->has_let_go = true;
    MAP_FOR_EACH(entry, &driver->pods)
        pod_let_go(entry->value);
}

/* The rest of the table */

/* Kubernetes shares out the nodes, and may add more. */
static struct driver_capacity capacity(void)
{
    return (struct driver_capacity){DRIVER_ANY_CPUS, DRIVER_ANY_MEMORY};
}

static int64_t process_id(const struct container *container, int64_t instance)
{
    (void)container;
    (void)instance;
    return -1;
}

static int64_t pool_memory(const struct driver *driver)
{
    (void)driver;
    return 0;
}

static bool shrink_pools(struct driver *driver)
{
    (void)driver;
    return false;
}

static void describe(const struct driver *driver, json_t *node)
{
    json_t *pools = json_array();
    json_t *problems = json_array();
    AUTO_FREE char *trouble = watch_trouble(driver);
    kubernetes_add_problem(problems, trouble);
    kubernetes_add_problem(problems, driver->anchor_trouble);
    deployments_describe(driver->deployments, problems);
    MAP_FOR_EACH(entry, &driver->pools)
        pod_pool_describe(entry->value, pools, problems);
    MAP_FOR_EACH(entry, &driver->pods) {
        const struct pod *pod = entry->value;
        kubernetes_add_problem(problems, pod->refusal);
        kubernetes_add_problem(problems, pod_log_trouble(pod->log));
    }
    json_object_update_new(node, json_pack("{ss ss s[] so so}", "isolation", "pods", "cgroups",
                                           "kubernetes", "notices", "pools", pools, "problems",
                                           problems));
}

const struct driver_ops driver_kubernetes = {
    .capacity = capacity,
    .open = open_driver,
    .trust = trust,
    .adopt = adopt,
    .let_go = let_go,
    .note_runtime = note_runtime,
    .prepare = prepare,
    .release = kubernetes_release_program,
    .most_forks = most_forks,
    .start = tenant_start,
    .fork = processes_fork,
    .set_frozen = processes_set_frozen,
    .stop = tenant_stop,
    .instance_id = tenant_instance_id,
    .instance_address = tenant_instance_address,
    .instance_pass = tenant_instance_pass,
    .pod_name = tenant_pod_name,
    .memory_in_use = processes_memory,
    .cpu_demand = processes_cpu_demand,
    .cpu_time = processes_cpu_time,
    .process_id = process_id,
    .pool_memory = pool_memory,
    .shrink_pools = shrink_pools,
    .describe = describe,
};
