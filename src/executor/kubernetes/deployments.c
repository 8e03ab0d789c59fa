#include "executor/kubernetes/deployments.h"

#include "base/text.h"
#include "executor/kubernetes/pod.h"
#include "executor/kubernetes/supply.h"

enum { SWEEP_DELAY_MS = 1000 };

struct deployments {
    struct driver *driver;
    struct mirror *mirror;
    json_t *by_name;
    struct timer *sweep;
    struct client_call *deletion;
    char *refusal;
};

const json_t *deployments_find(const struct deployments *deployments, const char *name)
{
    return json_object_get(deployments->by_name, name);
}

bool deployments_hold_a_function(const struct driver *driver, const char *name)
{
    MAP_FOR_EACH(entry, &driver->pods) {
        const struct pod *pod = entry->value;
        if (text_equal(pod->pool_name, name) && pod_awaits_relabelling(pod))
            return true;
    }
    return false;
}

static void on_deleted(const struct client_reply *reply, void *arg)
{
    struct deployments *deployments = arg;
    bool is_gone = reply->result == 0 || reply->status == 404;
    deployments->deletion = NULL;
    free(deployments->refusal);
    deployments->refusal =
        is_gone ? NULL : kubernetes_explain(reply, "delete a pool's Deployment", NULL);
    deployments_sweep_soon(deployments);
}

static void delete_orphan(struct deployments *deployments, const char *name)
{
    const struct driver *driver = deployments->driver;
    AUTO_FREE char *path = xasprintf("%s/deployments/%s", driver->apps_path, name);
    struct client_request request = {.method = "DELETE", .path = path};
    deployments->deletion = kube_send(driver->kube, &request, on_deleted, deployments);
}

static void sweep(void *arg)
{
    struct deployments *deployments = arg;
    const struct driver *driver = deployments->driver;
    if (!driver->claim || driver->has_let_go)
        return;

    MAP_FOR_EACH(entry, &driver->pods) {
        struct pod *pod = entry->value;
        if (pod->is_extra && !pod->pool && pod->state <= POD_GENERIC && !pod_owes_greeting(pod))
            pod_discard(pod, 0);
    }

    const char *name;
    json_t *deployment;
    json_object_foreach(deployments->by_name, name, deployment) {
        if (deployments->deletion || map_get(&driver->pools, slice_of(name)))
            continue;
        if (deployments_hold_a_function(driver, name))
            deployments_sweep_soon(deployments);
        else
            delete_orphan(deployments, name);
    }
}

void deployments_sweep_soon(struct deployments *deployments)
{
    timer_start_by(deployments->sweep, SWEEP_DELAY_MS);
}

static void tell_pool(struct deployments *deployments, const char *name)
{
    struct pod_pool *pool = map_get(&deployments->driver->pools, slice_of(name));
    if (pool)
        supply_on_deployment(pool, deployments_find(deployments, name));
    else
        deployments_sweep_soon(deployments);
}

static void on_put(json_t *object, void *arg)
{
    struct deployments *deployments = arg;
    const char *name = json_text_at(object, "metadata.name", "");
    json_object_set_new(deployments->by_name, name,
                        json_pack("{s{sO*} sO*}", "spec", "replicas",
                                  json_at(object, "spec.replicas"), "status",
                                  json_at(object, "status")));
    tell_pool(deployments, name);
}

static void on_removed(json_t *object, void *arg)
{
    struct deployments *deployments = arg;
    const char *name = json_text_at(object, "metadata.name", "");
    json_object_del(deployments->by_name, name);
    replace_string(&deployments->refusal, NULL);
    tell_pool(deployments, name);
}

struct deployments *deployments_start(struct driver *driver, const char *selector)
{
    static const struct mirror_events events = {on_put, on_removed};
    struct deployments *deployments = xmalloc(sizeof *deployments);
    *deployments = (struct deployments){
        .driver = driver,
        .by_name = json_object(),
        .sweep = timer_new(driver->loop, sweep, deployments),
    };
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/deployments", driver->apps_path);
    client_add_parameter(&path, "labelSelector", selector);
    deployments->mirror = mirror_start(driver->kube, buffer_string(&path), &events, deployments);
    return deployments;
}

void deployments_describe(const struct deployments *deployments, json_t *problems)
{
    const char *trouble = mirror_trouble(deployments->mirror);
    AUTO_FREE char *text =
        trouble ? xasprintf("the executor cannot follow its Deployments: %s", trouble) : NULL;
    kubernetes_add_problem(problems, text);
    kubernetes_add_problem(problems, deployments->refusal);
}
