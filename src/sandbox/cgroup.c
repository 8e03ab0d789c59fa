#include "sandbox/cgroup.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/text.h"

enum { CPU_PERIOD_US = 100000 };

struct group {
    const struct cgroup_tree *tree;
    const char *name;
};

static char *path_of(struct group group, enum cgroup_controller controller, const char *file)
{
    return xasprintf("%s/%s/%s", group.tree->folders[controller], group.name, file);
}

static int write_number(struct group group, enum cgroup_controller controller, const char *file,
                        int64_t number, struct error *err)
{
    AUTO_FREE char *path = path_of(group, controller, file);
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return fs_write_control(AT_FDCWD, path, text, err);
}

static bool read_file(struct group group, enum cgroup_controller controller, const char *file,
                      struct buffer *out)
{
    if (group.tree->version == CGROUP_NONE)
        return false;
    AUTO_FREE char *path = path_of(group, controller, file);
    struct error err;
    return fs_read_file(AT_FDCWD, path, MIB, out, &err) == 0;
}

/* The number on the line "KEY NUMBER", or 0. */
static int64_t field_of(const struct buffer *table, const char *key)
{
    int64_t number = 0;
    for (struct slice rest = buffer_slice(table); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        if (slice_equal(slice_split(&line, ' '), slice_of(key)))
            text_parse_number(line, &number);
    }
    return number;
}

int cgroup_create(const struct cgroup_tree *tree, const char *name, struct error *err)
{
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        if (!cgroup_tree_has_own_folder(tree, i))
            continue;
        AUTO_FREE char *path = path_of((struct group){tree, name}, i, "");
        if (mkdir(path, 0755) < 0)
            return error_set(err, -errno, "make the cgroup %s", path);
    }
    return 0;
}

/* Swap would let a function exceed its memory slowly instead of failing. A kernel without swap
 * accounting lacks the file. */
static int limit_swap(struct group group, int64_t memory, struct error *err)
{
    int r = group.tree->version == CGROUP_V2
                ? write_number(group, CGROUP_MEMORY, "memory.swap.max", 0, err)
                : write_number(group, CGROUP_MEMORY, "memory.memsw.limit_in_bytes", memory, err);
    return r == -ENOENT ? 0 : r;
}

static int limit_memory(struct group group, int64_t current, int64_t wanted, struct error *err)
{
    /* On v1 the limit with swap may never be below the one without. */
    bool raising = current != 0 && wanted > current;
    const char *file = group.tree->version == CGROUP_V2 ? "memory.max" : "memory.limit_in_bytes";

    int r = raising ? limit_swap(group, wanted, err) : 0;
    if (r == 0)
        r = write_number(group, CGROUP_MEMORY, file, wanted, err);
    if (r == 0 && !raising)
        r = limit_swap(group, wanted, err);
    return r == -EBUSY ? error_say(err, r, "the memory limit is less than the runtime needs") : r;
}

static int limit_cpu(struct group group, int64_t millicores, struct error *err)
{
    const char *file = group.tree->version == CGROUP_V2 ? "cpu.max" : "cpu.cfs_quota_us";
    int64_t quota = MAX(millicores * CPU_PERIOD_US / 1000, 1000);
    int r = write_number(group, CGROUP_CPU, file, quota, err);
    /* v1 refuses more than a parent allows, and the parent's quota then holds. */
    return r == -EINVAL ? write_number(group, CGROUP_CPU, file, -1, err) : r;
}

int cgroup_limit(const struct cgroup_tree *tree, const char *name, struct cgroup_limits *current,
                 const struct cgroup_limits *wanted, struct error *err)
{
    struct group group = {tree, name};
    int r = 0;
    if (tree->folders[CGROUP_MEMORY] && wanted->memory != current->memory)
        r = limit_memory(group, current->memory, wanted->memory, err);
    if (r == 0 && tree->folders[CGROUP_PIDS] && wanted->processes != current->processes)
        r = write_number(group, CGROUP_PIDS, "pids.max", wanted->processes, err);
    if (r == 0 && tree->folders[CGROUP_CPU] && wanted->millicores != current->millicores)
        r = limit_cpu(group, wanted->millicores, err);
    if (r == 0)
        *current = *wanted;
    return r;
}

int cgroup_open_entry(const struct cgroup_tree *tree, const char *name, enum cgroup_entry entry,
                      int *fds, struct error *err)
{
    bool as_folder = tree->version == CGROUP_V2 && entry == CGROUP_BY_CLONE;
    const char *file = tree->version == CGROUP_V1 ? "tasks" : "cgroup.procs";

    int count = 0;
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        if (!cgroup_tree_has_own_folder(tree, i))
            continue;
        AUTO_FREE char *path = path_of((struct group){tree, name}, i, as_folder ? "" : file);
        int fd = open(path, O_CLOEXEC | (as_folder ? O_RDONLY | O_DIRECTORY : O_WRONLY));
        if (fd < 0) {
            while (count > 0)
                close_fd(&fds[--count]);
            return error_set(err, -errno, "open %s", path);
        }
        fds[count++] = fd;
    }
    return count;
}

int64_t cgroup_memory_in_use(const struct cgroup_tree *tree, const char *name)
{
    struct group group = {tree, name};
    const char *file = tree->version == CGROUP_V2 ? "memory.current" : "memory.usage_in_bytes";
    AUTO_BUFFER struct buffer charged = {0};
    AUTO_BUFFER struct buffer details = {0};
    if (!read_file(group, CGROUP_MEMORY, file, &charged) ||
        !read_file(group, CGROUP_MEMORY, "memory.stat", &details))
        return -1;

    int64_t cache = field_of(&details, "active_file") + field_of(&details, "inactive_file");
    return MAX(strtoll(buffer_string(&charged), NULL, 10) - cache, 0);
}

int64_t cgroup_shared_memory(const struct cgroup_tree *tree, const char *name)
{
    AUTO_BUFFER struct buffer details = {0};
    read_file((struct group){tree, name}, CGROUP_MEMORY, "memory.stat", &details);
    return field_of(&details, "shmem");
}

bool cgroup_ran_out_of_memory(const struct cgroup_tree *tree, const char *name)
{
    const char *file = tree->version == CGROUP_V2 ? "memory.events" : "memory.oom_control";
    AUTO_BUFFER struct buffer events = {0};
    return read_file((struct group){tree, name}, CGROUP_MEMORY, file, &events) &&
           field_of(&events, "oom_kill") > 0;
}

bool cgroup_kept_below_limit(const struct cgroup_tree *tree, const char *name)
{
    struct group group = {tree, name};
    if (tree->version == CGROUP_V2) {
        AUTO_BUFFER struct buffer events = {0};
        return read_file(group, CGROUP_MEMORY, "memory.events", &events) &&
               field_of(&events, "max") == 0;
    }
    /* v1 does not count the times that the limit with swap was met, on every kernel. */
    AUTO_BUFFER struct buffer peak = {0};
    AUTO_BUFFER struct buffer limit = {0};
    return read_file(group, CGROUP_MEMORY, "memory.max_usage_in_bytes", &peak) &&
           read_file(group, CGROUP_MEMORY, "memory.limit_in_bytes", &limit) &&
           strtoll(buffer_string(&peak), NULL, 10) <
               strtoll(buffer_string(&limit), NULL, 10) / 10 * 9;
}

bool cgroup_list_processes(const struct cgroup_tree *tree, const char *name, struct buffer *out)
{
    return read_file((struct group){tree, name}, CGROUP_PIDS, "cgroup.procs", out);
}

bool cgroup_list_threads(const struct cgroup_tree *tree, const char *name, struct buffer *out)
{
    const char *file = tree->version == CGROUP_V2 ? "cgroup.threads" : "tasks";
    return read_file((struct group){tree, name}, CGROUP_PIDS, file, out);
}

static void kill_members(struct group group)
{
    struct error err;
    if (group.tree->version == CGROUP_V2 &&
        write_number(group, CGROUP_PIDS, "cgroup.kill", 1, &err) == 0)
        return;

    /* Stop forks first, or they could outrun the list. */
    write_number(group, CGROUP_PIDS, "pids.max", 0, &err);
    AUTO_BUFFER struct buffer pids = {0};
    read_file(group, CGROUP_PIDS, "cgroup.procs", &pids);
    for (struct slice rest = buffer_slice(&pids); rest.length;) {
        int64_t pid;
        if (text_parse_number(slice_split(&rest, '\n'), &pid) == 0 && pid > 1)
            kill((pid_t)pid, SIGKILL);
    }
}

bool cgroup_remove(const struct cgroup_tree *tree, const char *name)
{
    struct group group = {tree, name};
    bool removed = true;
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        if (!cgroup_tree_has_own_folder(tree, i))
            continue;
        AUTO_FREE char *path = path_of(group, i, "");
        if (rmdir(path) < 0 && errno == EBUSY)
            removed = false;
    }
    if (!removed)
        kill_members(group);
    return removed;
}
