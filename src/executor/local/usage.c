#include "executor/local/usage.h"

#include "executor/local/container.h"

static int64_t memory_of(const struct container *container, int64_t instance)
{
    const struct cgroup_tree *cgroups = &container->driver->cgroups;
    if (cgroups->version != CGROUP_NONE) {
        AUTO_FREE char *id = container_instance_id(container, instance);
        return cgroup_memory_in_use(cgroups, id);
    }
    return gauge_memory((pid_t)container_process_id(container, instance));
}

int64_t usage_memory(const struct container *container, int64_t instance)
{
    int64_t bytes = memory_of(container, instance);
    if (instance != 0 || bytes < 0)
        return bytes;
    int64_t spare = container->spare ? memory_of(container, container->spare->number) : 0;
    return bytes + MAX(spare, 0) + container->left_by_forks + container->network_bytes;
}

struct cpu_demand usage_cpu_demand(const struct container *container, int64_t instance)
{
    AUTO_FREE char *id = container_instance_id(container, instance);
    AUTO_BUFFER struct buffer threads = {0};
    if (!cgroup_list_threads(&container->driver->cgroups, id, &threads))
        gauge_list_threads((pid_t)container_process_id(container, instance), &threads);
    return gauge_cpu_demand(buffer_slice(&threads));
}
