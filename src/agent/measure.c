#include "agent/measure.h"

#include "base/footprint.h"
#include "base/fs.h"
#include "base/text.h"
#include "sandbox/gauge.h"

enum { MOST_PROCESSES = 64, MOST_PARENT_THREADS = 128 };

struct family {
    pid_t processes[MOST_PROCESSES];
    size_t count;
    bool (*is_apart)(pid_t process, void *arg);
    void *arg;
};

static void add_children(struct family *family, pid_t process, struct slice thread)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%.*s/children", process, SLICE_ARGS(thread));
    AUTO_BUFFER struct buffer children = {0};
    struct error ignored;
    fs_read_file(AT_FDCWD, path, 64 * KIB, &children, &ignored);

    struct slice rest = buffer_slice(&children);
    for (int64_t child;
         family->count < MOST_PROCESSES && text_parse_number(slice_split(&rest, ' '), &child) == 0;)
        if (!family->is_apart((pid_t)child, family->arg))
            family->processes[family->count++] = (pid_t)child;
}

json_t *measure_family(pid_t process, bool (*is_apart)(pid_t process, void *arg), void *arg)
{
    struct family family = {{process}, 1, is_apart, arg};
    AUTO_BUFFER struct buffer threads = {0};
    int64_t bytes = gauge_memory(process);
    int64_t ran_us = 0;

    for (size_t i = 0; i < family.count; i++) {
        pid_t member = family.processes[i];
        int64_t more = i > 0 && bytes >= 0 ? gauge_memory(member) : 0;
        bytes += MAX(more, 0);
        struct footprint footprint = footprint_of(member);
        ran_us += MAX(footprint.family_cpu_us, 0);

        size_t others = threads.length;
        gauge_list_threads(member, &threads);
        struct slice own = slice_skip(buffer_slice(&threads), others);
        for (int count = 0; own.length && count < MOST_PARENT_THREADS; count++)
            add_children(&family, member, slice_split(&own, '\n'));
    }

    struct cpu_demand demand = gauge_cpu_demand(buffer_slice(&threads));
    return json_pack("{sI sI sI sI sb}", "bytes", (json_int_t)bytes, "ranUs", (json_int_t)ran_us,
                     "cpuUs", (json_int_t)demand.us, "sleeps", (json_int_t)demand.sleeps,
                     "runnable", demand.runnable);
}
