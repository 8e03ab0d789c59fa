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

static char *read_of_thread(struct slice thread, const char *file)
{
    AUTO_FREE char *path = xasprintf("/proc/%.*s/%s", SLICE_ARGS(thread), file);
    struct buffer text = {0};
    struct error err;
    fs_read_file(AT_FDCWD, path, 64 * KIB, &text, &err);
    return buffer_take(&text);
}

static void add_thread(struct cpu_demand *demand, struct slice thread)
{
    /* It begins with the nanoseconds on a CPU, then those spent waiting for one. */
    AUTO_FREE char *times = read_of_thread(thread, "schedstat");
    char *rest;
    int64_t ran = strtoll(times, &rest, 10);
    demand->us += (ran + strtoll(rest, NULL, 10)) / 1000;

    static const char field[] = "\nvoluntary_ctxt_switches:";
    AUTO_FREE char *status = read_of_thread(thread, "status");
    const char *sleeps = strstr(status, field);
    demand->sleeps += sleeps ? strtoll(sleeps + strlen(field), NULL, 10) : 0;
    demand->runnable |= strstr(status, "\nState:\tR") != NULL;
}

struct cpu_demand usage_cpu_demand(const struct container *container, int64_t instance)
{
    AUTO_BUFFER struct buffer threads = {0};
    list_threads(container, instance, &threads);

    struct cpu_demand demand = {.us = threads.length ? 0 : -1};
    struct slice rest = buffer_slice(&threads);
    for (int count = 0; rest.length && count < MOST_THREADS; count++)
        add_thread(&demand, slice_split(&rest, '\n'));
    return demand;
}
