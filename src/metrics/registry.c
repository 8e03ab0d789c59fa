#include "metrics/registry.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/footprint.h"
#include "base/fs.h"
#include "base/timer.h"

enum {
    MEMBERS_IN_A_TURN = 200,
    PAUSE_MS = 1, /* a timer that is due at once would run before any other work */
    MOST_GATHERINGS = 16,
};

struct collector {
    metrics_collector_fn *collect;
    void *arg;
};

static struct {
    const char *role, *process;
    int64_t started_ms;
    struct collector *collectors;
    size_t count;

    const struct map *members;
    metrics_member_fn *collect_member;
    void *member_arg;
    size_t gatherings;
} registry;

struct gathering {
    struct metrics_report *report;
    struct buffer keys; /* of the members when it began, each ending in NUL */
    struct slice keys_left;
    struct timer *pause;
    metrics_gathered_fn *done;
    void *arg;
};

void metrics_identify(const char *role, const char *process)
{
    registry.role = role;
    registry.process = process;
    registry.started_ms = clock_wall_ms();
}

const char *metrics_role(void)
{
    return registry.role;
}

void metrics_register(metrics_collector_fn *collect, void *arg)
{
    registry.collectors =
        xrealloc(registry.collectors, registry.count + 1, sizeof *registry.collectors);
    registry.collectors[registry.count++] = (struct collector){collect, arg};
}

void metrics_register_members(const struct map *members, metrics_member_fn *collect, void *arg)
{
    registry.members = members;
    registry.collect_member = collect;
    registry.member_arg = arg;
}

static int64_t count_descriptors(pid_t process)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/fd", process);
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, path);
    if (!folder)
        return -1;
    int64_t count = 0;
    while (fs_next_entry(folder))
        count++;
    return count;
}

void metrics_put_process(struct metrics_report *report, const char *role, pid_t process)
{
    struct footprint footprint = footprint_of(process);
    metrics_put(report, METRIC_UP, LABELS(role), 1);
    metrics_put(report, METRIC_PROCESS_CPU, NO_LABELS, footprint.cpu_us);
    metrics_put(report, METRIC_PROCESS_MEMORY, NO_LABELS, footprint.resident_bytes);
    metrics_put(report, METRIC_PROCESS_FDS, NO_LABELS, count_descriptors(process));

    struct rlimit limit;
    if (prlimit(process, RLIMIT_NOFILE, NULL, &limit) == 0)
        metrics_put(report, METRIC_PROCESS_MAX_FDS, NO_LABELS, (int64_t)limit.rlim_cur);
}

struct metrics_report *metrics_collect(const char *namespace)
{
    struct metrics_report *report = metrics_report_new(registry.process, namespace);
    if (!namespace) {
        metrics_put_process(report, registry.role, getpid());
        metrics_put(report, METRIC_VERSION, LABELS(KAON_VERSION), 1);
        metrics_put(report, METRIC_PROCESS_START, NO_LABELS, registry.started_ms * 1000);
    }
    for (size_t i = 0; i < registry.count; i++)
        registry.collectors[i].collect(report, registry.collectors[i].arg);
    return report;
}

static void gather_some(void *arg)
{
    struct gathering *gathering = arg;
    /* Finishing at once is what keeps them from piling up. */
    size_t most = registry.gatherings > MOST_GATHERINGS ? SIZE_MAX : MEMBERS_IN_A_TURN;
    for (size_t i = 0; i < most && gathering->keys_left.length; i++) {
        const void *member = map_get(registry.members, slice_split(&gathering->keys_left, '\0'));
        if (member)
            registry.collect_member(gathering->report, member, registry.member_arg);
    }
    if (gathering->keys_left.length) {
        timer_start(gathering->pause, PAUSE_MS);
        return;
    }
    registry.gatherings--;
    gathering->done(gathering->report, gathering->arg);
    timer_free(gathering->pause);
    buffer_release(&gathering->keys);
    free(gathering);
}

void metrics_gather(uv_loop_t *loop, const char *namespace, metrics_gathered_fn *done, void *arg)
{
    struct gathering *gathering = xmalloc(sizeof *gathering);
    *gathering = (struct gathering){
        .report = metrics_collect(namespace),
        .pause = timer_new(loop, gather_some, gathering),
        .done = done,
        .arg = arg,
    };
    if (registry.members)
        MAP_FOR_EACH(entry, registry.members)
            buffer_append(&gathering->keys, (struct slice){entry->key, entry->key_length + 1});
    gathering->keys_left = buffer_slice(&gathering->keys);
    registry.gatherings++;
    gather_some(gathering);
}
