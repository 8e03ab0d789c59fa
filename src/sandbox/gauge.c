#include "sandbox/gauge.h"

#include "base/fs.h"

enum { MOST_THREADS = 64 };

int64_t gauge_memory(pid_t process)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/smaps_rollup", process);
    AUTO_BUFFER struct buffer summary = {0};
    struct error err;
    fs_read_file(AT_FDCWD, path, 64 * KIB, &summary, &err);
    const char *field = strstr(buffer_string(&summary), "Pss_Anon:");
    return field ? strtoll(field + strlen("Pss_Anon:"), NULL, 10) * KIB : -1;
}

void gauge_list_threads(pid_t process, struct buffer *out)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task", process);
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

struct cpu_demand gauge_cpu_demand(struct slice threads)
{
    struct cpu_demand demand = {.us = threads.length ? 0 : -1};
    for (int count = 0; threads.length && count < MOST_THREADS; count++)
        add_thread(&demand, slice_split(&threads, '\n'));
    return demand;
}
