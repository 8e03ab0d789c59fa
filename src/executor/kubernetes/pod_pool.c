#include "executor/kubernetes/pod_pool.h"

#include "base/clock.h"
#include "base/text.h"
#include "executor/kubernetes/deployments.h"
#include "executor/kubernetes/pool_plan.h"
#include "executor/kubernetes/supply.h"
#include "executor/kubernetes/tenant.h"
#include "model/links.h"

enum {
    WAITING_TICK_MS = 250,
    LINGER_MS = 30000,        /* a function that is deleted is often deployed again */
    PATIENCE_MS = 3000,       /* before trouble is blamed for a wait: most of it passes */
    LONGEST_WAIT_MS = 300000, /* before a wait is reported with no cause to name */
    FIRST_FAILURE_RETRY_MS = 500,
    LONGEST_FAILURE_RETRY_MS = 60000,
};

static const char *runtime_name(const struct pod_pool *pool)
{
    return json_text_at(pool->runtime, "metadata.name", "");
}

int64_t pod_pool_target(const struct pod_pool *pool)
{
    if (pool->is_custom || !pool->template)
        return 0;
    int64_t max = json_int_at(pool->runtime, "spec.pool.max", 8);
    int64_t min = MIN(json_int_at(pool->runtime, "spec.pool.min", 1), max);
    return pool_size_target(&pool->size, clock_now_ms(), min, max);
}

/* Trouble */

const char *pod_pool_boot_trouble(const struct pod_pool *pool)
{
    LIST_FOR_EACH(pod, &pool->booting, struct pod, pool_node)
        if (pod->trouble)
            return pod->trouble;
    return pool->boot_failure;
}

static const char *trouble_of(const struct pod_pool *pool)
{
    const char *const causes[] = {pool->bad_runtime, pod_pool_boot_trouble(pool),
                                  pool->create_refusal, pool->apply_refusal,
                                  pool->deployment_failure};
    for (size_t i = 0; i < ARRAY_LEN(causes); i++)
        if (causes[i])
            return causes[i];
    return NULL;
}

static char *explain(const struct pod_pool *pool, const char *trouble)
{
    return xasprintf("the runtime %s can get no new pod: %s", runtime_name(pool), trouble);
}

/* In the words of the scheduler and of a ResourceQuota. */
static bool is_lack_of_room(const char *trouble)
{
    return strstr(trouble, "Insufficient ") || strstr(trouble, "Too many pods") ||
           strstr(trouble, "exceeded quota");
}

static void tell_waiters(struct pod_pool *pool)
{
    const struct driver_setup *setup = &pool->driver->setup;
    const char *trouble = pool->bad_runtime ? pool->bad_runtime : pod_pool_boot_trouble(pool);
    /* A pod that is on its way makes up for one that could not be made. */
    if (!trouble && pool->booting.length < pool->waiting.length)
        trouble = trouble_of(pool);
    trouble = trouble ? trouble : mirror_trouble(pool->driver->pod_mirror);

    AUTO_FREE char *cause = explain(pool, trouble ? trouble : "none has started in five minutes");
    int64_t patience_ms = pool->bad_runtime ? 0 : trouble ? PATIENCE_MS : LONGEST_WAIT_MS;
    LIST_FOR_EACH(container, &pool->waiting, struct container, waiting) {
        if (trouble && is_lack_of_room(trouble) && !container->has_made_room) {
            container->has_made_room = true;
            container->waiting_since = clock_now_ms();
            setup->driver_events->on_crowded(setup->arg);
        }
        bool is_overdue = clock_now_ms() - container->waiting_since >= patience_ms;
        setup->container_events->on_held_up(is_overdue ? cause : NULL, container->owner);
    }
}

int64_t pod_pool_on_boot_failure(struct pod_pool *pool, const char *cause)
{
    replace_string(&pool->boot_failure, cause);
    pool->failure_retry_ms =
        CLAMP(pool->failure_retry_ms * 2, FIRST_FAILURE_RETRY_MS, LONGEST_FAILURE_RETRY_MS);
    pool->create_after = clock_now_ms() + pool->failure_retry_ms;
    return pool->failure_retry_ms;
}

/* Pods and containers */

void pod_pool_place(struct pod *pod)
{
    const struct driver *driver = pod->driver;
    struct pod_pool *pool =
        pod->pool_name ? map_get(&driver->pools, slice_of(pod->pool_name)) : NULL;
    if (pool && text_equal(pod->name, pool->promised)) {
        replace_string(&pool->promised, NULL);
        pool->create_after = 0;
    }
    if (pod->pool || pool)
        timer_start_by((pod->pool ? pod->pool : pool)->timer, 0);
    else if (pod->is_extra)
        deployments_sweep_soon(driver->deployments);

    bool is_usable =
        pod->state <= POD_GENERIC && !pod->is_deleted && text_equal(pod->trust, driver->trust.text);
    pod->pool = is_usable ? pool : NULL;
    if (!pod->pool) {
        list_remove(&pod->pool_node);
        return;
    }
    struct list *list = pod->state == POD_GENERIC ? &pool->generic : &pool->booting;
    if (pod->pool_node.owner == list)
        return;
    list_append(list, &pod->pool_node);
    if (pod->state == POD_GENERIC) {
        replace_string(&pool->boot_failure, NULL);
        pool->failure_retry_ms = 0;
    }
}

static void place_all_pods(const struct pod_pool *pool)
{
    MAP_FOR_EACH(entry, &pool->driver->pods) {
        struct pod *pod = entry->value;
        if (text_equal(pod->pool_name, pool->name))
            pod_pool_place(pod);
    }
}

/* A ReplicaSet that shrinks deletes its newest pods first, so the oldest is the safest to take. */
static struct pod *best_pod(const struct pod_pool *pool)
{
    if (pool->driver->has_let_go)
        return NULL;
    return LIST_FIRST(&pool->generic, struct pod, pool_node);
}

struct pod *pod_pool_ask(struct pod_pool *pool, struct container *container)
{
    pool_size_note_demand(&pool->size, clock_now_ms());
    struct pod *pod = pool->waiting.length ? NULL : best_pod(pool);
    if (pod) {
        supply_delay_resize(pool);
    } else {
        container->waiting_since = clock_now_ms();
        list_append(&pool->waiting, &container->waiting);
        timer_start_by(pool->timer, 0);
    }
    return pod;
}

/* The pool itself */

static void free_pool(struct pod_pool *pool)
{
    map_remove(&pool->driver->pools, slice_of(pool->name));
    place_all_pods(pool);
    deployments_sweep_soon(pool->driver->deployments);

    client_cancel(pool->apply_call);
    client_cancel(pool->create_call);
    timer_free(pool->timer);
    json_decref(pool->template);
    json_decref(pool->runtime);
    json_decref(pool->order.links);
    json_decref(pool->order.variables);
    json_decref((json_t *)pool->image.object);
    char *const texts[] = {pool->name,           pool->network,           pool->promised,
                           pool->bad_runtime,    pool->boot_failure,      pool->apply_refusal,
                           pool->create_refusal, pool->deployment_failure};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        free(texts[i]);
    free(pool);
}

static void tend(void *arg)
{
    struct pod_pool *pool = arg;
    if (pool->driver->has_let_go)
        return;
    if (pool->holders == 0) {
        bool is_useless = pool->is_obsolete || pool->is_custom || trouble_of(pool);
        int64_t left_ms = is_useless ? 0 : pool->unheld_at + LINGER_MS - clock_now_ms();
        if (left_ms <= 0) {
            free_pool(pool);
            return;
        }
        timer_start_by(pool->timer, left_ms);
    }

    while (pool->waiting.length && best_pod(pool))
        tenant_move_in(LIST_FIRST(&pool->waiting, struct container, waiting), best_pod(pool));
    supply_resize(pool);
    supply_extras(pool);
    if (pool->waiting.length) {
        tell_waiters(pool);
        timer_start_by(pool->timer, WAITING_TICK_MS);
    }
}

void pod_pool_renew(struct pod_pool *pool)
{
    struct error err;
    json_decref(take_ptr(&pool->template));
    pool->order.keys = pool->driver->keys;
    if (pod_spec_make(&pool->order, &pool->template, &err) < 0)
        replace_string(&pool->bad_runtime, err.message);
    json_object_set_new(json_at(pool->template, "metadata.annotations"), ANNOTATION_TRUST,
                        json_string(pool->driver->trust.text));
    pool->replicas = -1;
    place_all_pods(pool);
    timer_start_by(pool->timer, 0);
}

void pod_pool_pick_user(struct pod_pool *pool)
{
    pool->order.picks_user = true;
    pod_pool_renew(pool);
}

static bool is_custom(const struct pod_order *order)
{
    struct pod_limits usual = pod_spec_limits(&(struct pod_order){.runtime = order->runtime});
    struct pod_limits limits = pod_spec_limits(order);
    return order->image || order->variables || !links_are_common(order->runtime, order->links) ||
           limits.memory != usual.memory || limits.millicores != usual.millicores;
}

static struct pod_pool *new_pool(struct driver *driver, json_t *runtime,
                                 const struct pod_order *order, const char *name)
{
    struct pod_pool *pool = xmalloc(sizeof *pool);
    *pool = (struct pod_pool){
        .driver = driver,
        .name = xstrdup(name),
        .network = xstrdup(settings_network(&order->role->settings, order->network)),
        .runtime = json_incref(runtime),
        .order = *order,
        .is_custom = is_custom(order),
        .timer = timer_new(driver->loop, tend, pool),
    };
    pool->order.network = pool->network;
    json_incref(order->links);
    json_incref(order->variables);
    if (order->image) {
        pool->image = revision_read(json_incref((json_t *)order->image->object));
        pool->order.image = &pool->image;
    }
    map_put(&driver->pools, slice_of(name), pool);
    pod_pool_renew(pool);
    supply_on_deployment(pool, deployments_find(driver->deployments, name));
    return pool;
}

struct pod_pool *pod_pool_hold(struct driver *driver, json_t *runtime,
                               const struct revision *revision)
{
    AUTO_JSON json_t *links = revision ? links_of_container(runtime, revision) : NULL;
    bool has_sidecar = json_at(runtime, "spec.run.sidecar") != NULL;
    struct pod_order order = {
        .purpose = POD_FOR_FUNCTION,
        .role = driver->setup.role,
        .runtime = runtime,
        .memory = revision ? revision->memory : 0,
        .millicores = revision ? revision->millicores : 0,
        .network = revision ? revision->network : NULL,
        .links = links,
        .variables = revision && has_sidecar ? (json_t *)revision->env : NULL,
        .image = revision && revision->image.reference ? revision : NULL,
    };
    AUTO_FREE char *name = pool_plan_name(&order);
    struct pod_pool *pool = map_get(&driver->pools, slice_of(name));
    pool = pool ? pool : new_pool(driver, runtime, &order, name);
    pool->holders++;
    return pool;
}

void pod_pool_release(struct pod_pool *pool)
{
    if (--pool->holders > 0)
        return;
    pool->unheld_at = clock_now_ms();
    timer_start_by(pool->timer, 0);
}

void pod_pool_note_runtime(struct pod_pool *pool, const char *namespace, const char *name,
                           json_t *runtime)
{
    if (!text_equal(name, runtime_name(pool)) ||
        !text_equal(namespace, json_text_at(pool->runtime, "metadata.namespace", "")))
        return;
    struct pod_order order = pool->order;
    order.runtime = runtime;
    AUTO_FREE char *new_name = runtime ? pool_plan_name(&order) : NULL;
    pool->is_obsolete = !text_equal(new_name, pool->name);
    if (!pool->is_obsolete) { /* Its size may have changed. */
        json_incref(runtime);
        json_decref(pool->runtime);
        pool->order.runtime = pool->runtime = runtime;
    }
    timer_start_by(pool->timer, 0);
}

int64_t pod_pool_memory(const struct pod_pool *pool)
{
    return pod_spec_limits(&pool->order).memory;
}

void pod_pool_describe(const struct pod_pool *pool, json_t *pools, json_t *problems)
{
    if (!pool->is_custom && !pool->is_obsolete)
        json_array_append_new(pools, json_pack("{ss ss sO* sI sI}", "runtime", runtime_name(pool),
                                               "network", pool->network, "links", pool->order.links,
                                               "ready", (json_int_t)pool->generic.length, "target",
                                               (json_int_t)pod_pool_target(pool)));
    const char *trouble = pool->holders ? trouble_of(pool) : NULL;
    AUTO_FREE char *problem = trouble ? explain(pool, trouble) : NULL;
    kubernetes_add_problem(problems, problem);
}
