#include "executor/local/local.h"

#include <sched.h>
#include <signal.h>

#include "base/random.h"
#include "executor/local/adoption.h"
#include "executor/local/container.h"
#include "executor/local/pool.h"
#include "executor/local/program.h"
#include "executor/local/usage.h"

void local_announce_if_ready(struct driver *driver)
{
    if (driver->keys && driver->adoption && adoption_is_complete(driver->adoption))
        driver->setup.driver_events->on_ready(driver->setup.arg);
}

static void trust(struct driver *driver, json_t *keys)
{
    json_decref(driver->keys);
    driver->keys = json_incref(keys);
    MAP_FOR_EACH(entry, &driver->pools)
        pool_renew(entry->value);
    local_announce_if_ready(driver);
}

static struct driver_capacity capacity(void)
{
    cpu_set_t cpus;
    uint64_t machine = uv_get_total_memory();
    uint64_t allowed = uv_get_constrained_memory();
    return (struct driver_capacity){
        .cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus)
                                                              : sysconf(_SC_NPROCESSORS_ONLN),
        .memory = (int64_t)(allowed ? MIN(machine, allowed) : machine) / 2,
    };
}

static int open_driver(const struct driver_setup *setup, struct driver **ret, struct error *err)
{
    const struct role *role = setup->role;
    /* Launchers are our only children, and the end of a socket tells when one has gone. */
    if (signal(SIGCHLD, SIG_IGN) == SIG_ERR)
        return error_set(err, -errno, "have children reap themselves");

    struct driver *driver = xmalloc(sizeof *driver);
    *driver = (struct driver){
        .setup = *setup,
        .loop = role->loop,
        .isolated = role->settings.isolated,
        .own_uids = json_bool_at(role->host, "ownUids", false),
        .cgroups = cgroup_tree_from_json(json_at(role->host, "cgroups")),
    };
    /* So that two servers on one machine are unlikely ever to share a user id. */
    random_fill(&driver->next_uid, sizeof driver->next_uid);

    driver->janitor = janitor_new(driver->loop, &driver->cgroups);
    driver->code = code_store_new(setup->client, driver->janitor, driver->isolated);
    driver->adoption = adoption_start(driver, role->sockets[ROLE_SOCKET_KEEPER]);
    *ret = driver;
    return 0;
}

static int64_t pool_memory(const struct driver *driver)
{
    return driver->pool_memory;
}

static bool shrink_pools(struct driver *driver)
{
    MAP_FOR_EACH(entry, &driver->pools)
        if (pool_shrink(entry->value))
            return true;
    return false;
}

static void describe(const struct driver *driver, json_t *node)
{
    static const char *const versions[] = {
        [CGROUP_NONE] = "none", [CGROUP_V1] = "v1", [CGROUP_V2] = "v2"};

    json_t *notices = json_array();
    json_t *pools = json_array();
    json_array_extend(notices, json_at(driver->setup.role->host, "notices"));
    MAP_FOR_EACH(entry, &driver->pools)
        pool_describe(entry->value, pools, notices);

    json_object_set_new(node, "isolation", json_string(driver->isolated ? "namespaces" : "none"));
    json_object_set_new(node, "cgroups", json_string(versions[driver->cgroups.version]));
    json_object_set_new(node, "notices", notices);
    json_object_set_new(node, "pools", pools);
}

const struct driver_ops driver_local = {
    .capacity = capacity,
    .open = open_driver,
    .trust = trust,
    .adopt = adoption_offer,
    .prepare = program_new,
    .release = program_release,
    .start = container_start,
    .fork = container_fork,
    .set_frozen = container_set_frozen,
    .stop = container_stop,
    .instance_id = container_instance_id,
    .instance_address = container_instance_address,
    .memory_in_use = usage_memory,
    .cpu_demand = usage_cpu_demand,
    .cpu_time = usage_cpu_time,
    .process_id = container_process_id,
    .pool_memory = pool_memory,
    .shrink_pools = shrink_pools,
    .describe = describe,
};
