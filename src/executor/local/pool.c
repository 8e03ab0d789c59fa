#include "executor/local/pool.h"

#include <inttypes.h>

#include "base/clock.h"
#include "executor/local/container.h"
#include "executor/local/usage.h"
#include "executor/pool_size.h"
#include "model/links.h"
#include "sandbox/launcher.h"

enum {
    REFILL_DELAY_MS = 25,
    LONGEST_REFILL_DELAY_MS = 250, /* however often containers are taken */
    NO_ROOM_RETRY_MS = 1000,
    FIRST_FAILURE_RETRY_MS = 500,
    LONGEST_FAILURE_RETRY_MS = 60000,
};

struct pool {
    struct driver *driver;
    int64_t holders;
    char *key, *runtime_name, *network;
    json_t *links; /* or NULL */
    int64_t min, max;
    struct launcher *launcher;

    struct list booting, generic;
    struct pool_size size;
    int64_t container_bytes;
    struct timer *timer;
    int64_t short_since; /* the first take since it was last tended; 0 if none */

    char *failure; /* why the last container did not boot */
    int64_t failure_retry_ms;
};

static int64_t target_of(const struct pool *pool)
{
    return pool_size_target(&pool->size, clock_now_ms(), pool->min, pool->max);
}

static void withdraw(struct pool *pool, struct container *container)
{
    list_remove(&container->pool_node);
    pool->driver->pool_memory -= container->pool_bytes;
    container->pool_bytes = 0;
    container->pool = NULL;
}

static void discard(struct pool *pool, struct container *container)
{
    withdraw(pool, container);
    container_stop(container, 0);
}

bool pool_shrink(struct pool *pool)
{
    struct container *container = LIST_FIRST(&pool->generic, struct container, pool_node);
    if (!container)
        return false;
    discard(pool, container);
    timer_start(pool->timer, NO_ROOM_RETRY_MS);
    return true;
}

/* Boots one container at a time, which leaves the other CPUs to calls. */
static void tend(void *arg)
{
    struct pool *pool = arg;
    const struct driver_setup *setup = &pool->driver->setup;
    int64_t target = target_of(pool);
    pool->short_since = 0;

    while ((int64_t)pool->generic.length > target)
        pool_shrink(pool);
    if (pool->booting.length)
        return;

    if ((int64_t)pool->generic.length == target) {
        if (target > pool->min)
            timer_start(pool->timer, POOL_SIZE_HALF_LIFE_MS);
    } else if (setup->driver_events->has_room(pool->container_bytes, setup->arg)) {
        container_launch(pool->driver, pool->launcher, pool->network, pool);
    } else {
        timer_start(pool->timer, NO_ROOM_RETRY_MS);
    }
}

static struct launcher *new_launcher(const struct driver *driver, json_t *runtime, json_t *links)
{
    const struct role *role = driver->setup.role;
    json_t *call_socket = json_sprintf("%s/" DATA_CALL_SOCKET, role->data_dir);
    return launcher_new(
        role, runtime,
        json_pack("{sO so sO*}", "keys", driver->keys, "callSocket", call_socket, "links", links));
}

static char *key_of(const json_t *runtime, const char *network, const json_t *links)
{
    struct buffer key = {0};
    buffer_printf(&key, "%s/%" PRId64 "/%s", json_text_at(runtime, "metadata.uid", ""),
                  json_int_at(runtime, "metadata.generation", 0), network);
    if (links)
        json_append(&key, links);
    return buffer_take(&key);
}

struct pool *pool_hold(struct driver *driver, json_t *runtime, const char *network, json_t *links)
{
    AUTO_FREE char *key = key_of(runtime, network, links);
    struct pool *pool = map_get(&driver->pools, slice_of(key));
    if (!pool) {
        pool = xmalloc(sizeof *pool);
        *pool = (struct pool){
            .driver = driver,
            .key = take_ptr(&key),
            .runtime_name = xstrdup(json_text_at(runtime, "metadata.name", "")),
            .network = xstrdup(network),
            .links = json_incref(links),
            .min = json_int_at(runtime, "spec.pool.min", 1),
            .max = json_int_at(runtime, "spec.pool.max", 8),
            .launcher = new_launcher(driver, runtime, links),
            .timer = timer_new(driver->loop, tend, pool),
        };
        /* Nothing is kept ready for each function that has links of its own. */
        if (!links_are_common(runtime, links))
            pool->max = 0;
        pool->min = MIN(pool->min, pool->max);
        map_put(&driver->pools, slice_of(pool->key), pool);
        timer_start(pool->timer, REFILL_DELAY_MS);
    }
    pool->holders++;
    return pool;
}

static void discard_all(struct pool *pool)
{
    LIST_FOR_EACH(container, &pool->booting, struct container, pool_node)
        discard(pool, container);
    LIST_FOR_EACH(container, &pool->generic, struct container, pool_node)
        discard(pool, container);
}

void pool_renew(struct pool *pool)
{
    discard_all(pool);
    launcher_amend(pool->launcher, "keys", pool->driver->keys);
    timer_start(pool->timer, REFILL_DELAY_MS);
}

void pool_release(struct pool *pool)
{
    if (--pool->holders > 0)
        return;
    discard_all(pool);

    map_remove(&pool->driver->pools, slice_of(pool->key));
    launcher_free(pool->launcher);
    timer_free(pool->timer);
    json_decref(pool->links);
    free(pool->key);
    free(pool->runtime_name);
    free(pool->network);
    free(pool->failure);
    free(pool);
}

struct container *pool_take(struct pool *pool)
{
    int64_t now = clock_now_ms();
    pool_size_note_demand(&pool->size, now);
    if (pool->short_since == 0)
        pool->short_since = now;
    if (now - pool->short_since < LONGEST_REFILL_DELAY_MS)
        timer_start(pool->timer, REFILL_DELAY_MS);

    /* The newest has the most of itself left in the processor's caches. */
    struct list_node *node = pool->generic.last ? pool->generic.last : pool->booting.first;
    struct container *container = LIST_ITEM(node, struct container, pool_node);
    if (!container)
        return container_launch(pool->driver, pool->launcher, pool->network, NULL);
    withdraw(pool, container);
    return container;
}

void pool_on_booting(struct pool *pool, struct container *container)
{
    container->pool = pool;
    list_append(&pool->booting, &container->pool_node);
}

void pool_on_generic(struct pool *pool, struct container *container)
{
    replace_string(&pool->failure, NULL);
    pool->failure_retry_ms = 0;

    pool->container_bytes = container->pool_bytes = MAX(usage_memory(container, 0), 0);
    pool->driver->pool_memory += container->pool_bytes;
    list_append(&pool->generic, &container->pool_node);
    if (pool->short_since == 0)
        timer_start(pool->timer, 0);
}

void pool_on_lost(struct pool *pool, struct container *container, const char *reason)
{
    withdraw(pool, container);
    replace_string(&pool->failure, reason);
    pool->failure_retry_ms =
        CLAMP(pool->failure_retry_ms * 2, FIRST_FAILURE_RETRY_MS, LONGEST_FAILURE_RETRY_MS);
    timer_start(pool->timer, pool->failure_retry_ms);
}

void pool_distrust_launcher(struct pool *pool)
{
    launcher_reset(pool->launcher);
}

void pool_describe(const struct pool *pool, json_t *pools, json_t *notices)
{
    json_array_append_new(pools, json_pack("{ss ss sO* sI sI}", "runtime", pool->runtime_name,
                                           "network", pool->network, "links", pool->links, "ready",
                                           (json_int_t)pool->generic.length, "target",
                                           (json_int_t)target_of(pool)));
    if (pool->failure)
        json_array_append_new(notices,
                              json_sprintf("the pool of the runtime %s cannot be filled: %s",
                                           pool->runtime_name, pool->failure));
}
