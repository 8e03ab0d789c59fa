#include "executor/local/usage.h"

#include "base/footprint.h"
#include "base/text.h"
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

/* Of its processes, and of those that they have waited for. A cgroup of v1 does not count it. */
int64_t usage_cpu_time(const struct container *container, int64_t instance)
{
    enum { MOST_PROCESSES = 64 };

    AUTO_FREE char *id = container_instance_id(container, instance);
    AUTO_BUFFER struct buffer processes = {0};
    if (!cgroup_list_processes(&container->driver->cgroups, id, &processes))
        return footprint_of((pid_t)container_process_id(container, instance)).family_cpu_us;

    int64_t total = 0, process;
    struct slice rest = buffer_slice(&processes);
    for (int count = 0; count < MOST_PROCESSES; count++) {
        if (text_parse_number(slice_split(&rest, '\n'), &process) < 0)
            break;
        int64_t used = footprint_of((pid_t)process).family_cpu_us;
        total += MAX(used, 0);
    }
    return total;
}
