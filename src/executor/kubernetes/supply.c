#include "executor/kubernetes/supply.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "executor/kubernetes/deployments.h"
#include "executor/kubernetes/pool_plan.h"
#include "executor/kubernetes/tenant.h"
#include "kube/names.h"

enum {
    RESIZE_DELAY_MS = 100,
    RELABEL_POLL_MS = 250,
    RETRY_MS = 1000,
    PROMISE_MS = 5000, /* for a pod that we made to show in the mirror */
};

/* Sets *refusal by the reply. False if it was one. */
static bool note_reply(const struct client_reply *reply, const char *what, const char *name,
                       char **refusal)
{
    free(*refusal);
    *refusal = reply->result < 0 ? kubernetes_explain(reply, what, name) : NULL;
    return reply->result == 0;
}

/* The Deployment */

static json_t *labelled_template(const struct pod_pool *pool, const char *label)
{
    json_t *template = json_deep_copy(pool->template);
    json_object_set_new(json_at(template, "metadata.labels"), label, json_string(pool->name));
    return template;
}

static json_t *deployment_of(const struct pod_pool *pool, int64_t replicas)
{
    json_t *labels = json_pack("{ss ss so}", KUBE_LABEL_RELEASE, pool->driver->release,
                               KUBE_LABEL_PART, "function", KUBE_LABEL_RUNTIME,
                               kube_label_of(json_text_at(pool->runtime, "metadata.name", "")));
    json_t *strategy =
        json_pack("{s{ss si}}", "rollingUpdate", "maxSurge", "100%", "maxUnavailable", 0);
    json_t *spec =
        json_pack("{sI si s{s{ss}} so so}", "replicas", (json_int_t)replicas,
                  "revisionHistoryLimit", 0, "selector", "matchLabels", LABEL_POOL, pool->name,
                  "strategy", strategy, "template", labelled_template(pool, LABEL_POOL));
    return json_pack("{ss ss s{ss so sO} so}", "apiVersion", "apps/v1", "kind", "Deployment",
                     "metadata", "name", pool->name, "labels", labels, "ownerReferences",
                     pool->driver->owners, "spec", spec);
}

static void on_applied(const struct client_reply *reply, void *arg)
{
    struct pod_pool *pool = arg;
    pool->apply_call = NULL;
    if (note_reply(reply, "write its Deployment", NULL, &pool->apply_refusal))
        pool->replicas = pool->sent_replicas;
    pool->apply_after = clock_now_ms() + (reply->result < 0 ? RETRY_MS : RESIZE_DELAY_MS);
    timer_start_by(pool->timer, 0);
}

void supply_delay_resize(struct pod_pool *pool)
{
    if (pool->apply_after <= clock_now_ms())
        pool->apply_after = clock_now_ms() + RESIZE_DELAY_MS;
}

void supply_resize(struct pod_pool *pool)
{
    int64_t target = pod_pool_target(pool);
    if (target > json_int_at(pool->runtime, "spec.pool.min", 1))
        timer_start_by(pool->timer, POOL_SIZE_HALF_LIFE_MS);
    if (pool->is_custom || !pool->template || pool->apply_call || target == pool->replicas)
        return;

    /* Shrinking or rolling deletes pods, and Kubernetes does not know yet which ones are taken. */
    bool may_delete = pool->replicas < 0 || target < pool->replicas;
    int64_t wait_ms = pool->apply_after - clock_now_ms();
    if (wait_ms > 0 || (may_delete && deployments_hold_a_function(pool->driver, pool->name))) {
        timer_start_by(pool->timer, wait_ms > 0 ? wait_ms : RELABEL_POLL_MS);
        return;
    }
    AUTO_FREE char *path = xasprintf("%s/deployments/%s", pool->driver->apps_path, pool->name);
    AUTO_JSON json_t *deployment = deployment_of(pool, target);
    pool->sent_replicas = target;
    pool->apply_call = kube_apply(pool->driver->kube, path, deployment, on_applied, pool);
}

void supply_on_deployment(struct pod_pool *pool, const json_t *deployment)
{
    replace_string(&pool->deployment_failure, NULL);
    const json_t *conditions = json_at(deployment, "status.conditions");
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        const json_t *condition = json_array_get(conditions, i);
        if (text_equal(json_text_at(condition, "type", NULL), "ReplicaFailure"))
            replace_string(&pool->deployment_failure, json_text_at(condition, "message", NULL));
    }
    /* Someone else has scaled or deleted it. */
    if (!pool->apply_call && json_int_at(deployment, "spec.replicas", -1) != pool->replicas) {
        pool->replicas = -1;
        timer_start_by(pool->timer, RETRY_MS);
    }
}

/* Extra pods */

static void on_created(const struct client_reply *reply, void *arg)
{
    struct pod_pool *pool = arg;
    pool->create_call = NULL;
    if (!note_reply(reply, "create one", pool->promised, &pool->create_refusal)) {
        pool->create_after = clock_now_ms() + RETRY_MS;
        replace_string(&pool->promised, NULL);
    }
    timer_start_by(pool->timer, 0);
}

static void create_extra(struct pod_pool *pool)
{
    AUTO_FREE char *suffix = random_hex(4);
    free(pool->promised);
    pool->promised = xasprintf("%s-%s", pool->name, suffix);
    pool->create_after = clock_now_ms() + PROMISE_MS;

    AUTO_JSON json_t *pod = labelled_template(pool, LABEL_EXTRA);
    json_object_update_new(pod, json_pack("{ss ss}", "apiVersion", "v1", "kind", "Pod"));
    json_object_update_new(
        json_at(pod, "metadata"),
        json_pack("{ss sO}", "name", pool->promised, "ownerReferences", pool->driver->owners));
    AUTO_FREE char *path = xasprintf("%s/pods", pool->driver->core_path);
    struct client_request request = {.method = "POST", .path = path, .json = pod};
    pool->create_call = kube_send(pool->driver->kube, &request, on_created, pool);
}

static void discard_extras(struct list *pods)
{
    LIST_FOR_EACH(pod, pods, struct pod, pool_node)
        if (pod->is_extra && !pod_owes_greeting(pod))
            pod_discard(pod, 0);
}

void supply_extras(struct pod_pool *pool)
{
    const struct container *first = LIST_FIRST(&pool->waiting, struct container, waiting);
    struct pool_supply supply = {
        .waiting = (int64_t)pool->waiting.length,
        .waited_ms = first ? clock_now_ms() - first->waiting_since : 0,
        .replicas = pool->apply_refusal ? 0 : pod_pool_target(pool),
        .is_troubled = pod_pool_boot_trouble(pool) != NULL,
    };
    LIST_FOR_EACH(pod, &pool->booting, struct pod, pool_node)
        ++*(pod->is_extra ? &supply.extras : &supply.booting);

    if (!first) {
        replace_string(&pool->create_refusal, NULL);
        discard_extras(&pool->booting);
        discard_extras(&pool->generic);
    } else if (pool->template && !pool->create_call && clock_now_ms() >= pool->create_after &&
               pool_plan_extras(&supply) > 0) {
        create_extra(pool);
    }
}
