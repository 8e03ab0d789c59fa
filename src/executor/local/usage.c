#include "executor/local/usage.h"

#include "base/fs.h"
#include "executor/local/container.h"

enum { MOST_THREADS = 64 };

static int64_t memory_of(const struct container *container, int64_t instance)
{
    const struct cgroup_tree *cgroups = &container->driver->cgroups;
    if (cgroups->version != CGROUP_NONE) {
        AUTO_FREE char *id = container_instance_id(container, instance);
        return cgroup_memory_in_use(cgroups, id);
    }

    AUTO_FREE char *path =
        xasprintf("/proc/%d/smaps_rollup", (int)container_process_id(container, instance));
    AUTO_BUFFER struct buffer summary = {0};
    struct error err;
    fs_read_file(AT_FDCWD, path, 64 * KIB, &summary, &err);
    const char *field = strstr(buffer_string(&summary), "Pss_Anon:");
    return field ? strtoll(field + strlen("Pss_Anon:"), NULL, 10) * KIB : -1;
}

int64_t usage_memory(const struct container *container, int64_t instance)
{
    int64_t bytes = memory_of(container, instance);
    if (instance != 0 || bytes < 0)
        return bytes;
    int64_t spare = container->spare ? memory_of(container, container->spare->number) : 0;
    return bytes + MAX(spare, 0) + container->left_by_forks + container->network_bytes;
}

static void list_threads(const struct container *container, int64_t instance, struct buffer *out)
{
    AUTO_FREE char *id = container_instance_id(container, instance);
    if (cgroup_list_threads(&container->driver->cgroups, id, out))
        return;

    AUTO_FREE char *path =
        xasprintf("/proc/%d/task", (int)container_process_id(container, instance));
    AUTO_FOLDER DIR *tasks = fs_open_folder(AT_FDCWD, path);
    for (struct dirent *entry; tasks && (entry = fs_next_entry(tasks));)
        buffer_printf(out, "%s\n", entry->d_name);
}

/* schedstat begins with the nanoseconds on a CPU, then those spent waiting for one. */
static int64_t thread_demand_ns(struct slice thread)
{
    AUTO_FREE char *path = xasprintf("/proc/%.*s/schedstat", SLICE_ARGS(thread));
    AUTO_BUFFER struct buffer fields = {0};
    struct error err;
    fs_read_file(AT_FDCWD, path, KIB, &fields, &err);

    char *rest;
    int64_t ran = strtoll(buffer_string(&fields), &rest, 10);
    return ran + strtoll(rest, NULL, 10);
}

int64_t usage_cpu_demand_us(const struct container *container, int64_t instance)
{
    AUTO_BUFFER struct buffer threads = {0};
    list_threads(container, instance, &threads);
    if (threads.length == 0)
        return -1;

    int64_t total = 0;
    struct slice rest = buffer_slice(&threads);
    for (int count = 0; rest.length && count < MOST_THREADS; count++)
        total += thread_demand_ns(slice_split(&rest, '\n'));
    return total / 1000;
}
