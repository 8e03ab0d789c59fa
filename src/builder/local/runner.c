#include "builder/local/runner.h"

#include <sys/wait.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/timer.h"
#include "base/work.h"
#include "builder/local/cache.h"
#include "builder/local/disk.h"
#include "builder/local/step.h"
#include "sandbox/cgroup.h"

enum { CGROUP_TRIES = 1000, CGROUP_RETRY_US = 10000, REVIEW_MS = 5000 };

void runner_remove_cgroup(const struct runner *runner, const char *name)
{
    for (int tries = 0; tries < CGROUP_TRIES; tries++) {
        if (cgroup_remove(&runner->cgroups, name))
            return;
        usleep(CGROUP_RETRY_US);
    }
    log_warning("the processes of the cgroup %s do not end", name);
}

struct review {
    struct runner *runner;
    bool is_any_left;
};

static void drop_collected_layers(void *arg)
{
    struct review *review = arg;
    review->is_any_left = cache_drop_collected_layers();
}

static void on_reviewed(void *arg)
{
    AUTO_FREE struct review *review = arg;
    review->runner->chores--;
    if (review->is_any_left)
        runner_review_layers(review->runner);
}

static void start_review(void *arg)
{
    struct runner *runner = arg;
    struct review *review = xmalloc(sizeof *review);
    *review = (struct review){runner};
    runner->chores++;
    work_submit(runner->role->loop, drop_collected_layers, on_reviewed, review);
}

void runner_review_layers(struct runner *runner)
{
    if (!runner->next_review)
        runner->next_review = timer_new(runner->role->loop, start_review, runner);
    timer_start_by(runner->next_review, REVIEW_MS);
}

/* What an earlier builder left. It is listed before any step of ours adds to it. */
struct leftovers {
    struct runner *runner;
    json_t *cgroups, *work;
};

static void list_names(const char *path, const char *prefix, json_t *names)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, path);
    for (struct dirent *entry; folder && (entry = fs_next_entry(folder));)
        if (slice_starts_with(slice_of(entry->d_name), slice_of(prefix)))
            json_array_append_new(names, json_string(entry->d_name));
}

static void remove_leftovers(void *arg)
{
    const struct leftovers *leftovers = arg;
    size_t i;
    json_t *name;
    json_array_foreach(leftovers->cgroups, i, name)
        runner_remove_cgroup(leftovers->runner, json_string_value(name));
    json_array_foreach(leftovers->work, i, name) {
        AUTO_FREE char *path = xasprintf(WORK_FOLDER "/%s", json_string_value(name));
        disk_remove(path);
    }
    cache_trim(leftovers->runner->role->settings.max_build_cache);
}

static void forget_leftovers(void *arg)
{
    AUTO_FREE struct leftovers *leftovers = arg;
    leftovers->runner->chores--;
    json_decref(leftovers->cgroups);
    json_decref(leftovers->work);
}

static void sweep(struct runner *runner, int64_t fence)
{
    (void)fence;
    cache_drop_layers();
    struct leftovers *leftovers = xmalloc(sizeof *leftovers);
    *leftovers = (struct leftovers){runner, json_array(), json_array()};
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        if (cgroup_tree_has_own_folder(&runner->cgroups, i))
            list_names(runner->cgroups.folders[i], CGROUP_PREFIX, leftovers->cgroups);
    list_names(WORK_FOLDER, "", leftovers->work);

    runner->chores++;
    if (json_array_size(leftovers->cgroups) + json_array_size(leftovers->work) > 0)
        work_submit(runner->role->loop, remove_leftovers, forget_leftovers, leftovers);
    else
        forget_leftovers(leftovers); /* and start no threads */
}

/* Only this thread's: another may be waiting for a version manager that it has started. */
static void reap(uv_signal_t *handle, int number)
{
    (void)handle;
    (void)number;
    while (waitpid(-1, NULL, WNOHANG | __WNOTHREAD) > 0)
        continue;
}

static int open_runner(const struct role *role, struct client *client, struct runner **ret,
                       struct error *err)
{
    int r = fs_make_folders(AT_FDCWD, WORK_FOLDER, 0700, err);
    if (r < 0)
        return r;

    struct runner *runner = xmalloc(sizeof *runner);
    *runner = (struct runner){
        .role = role,
        .client = client,
        .own_uids = json_bool_at(role->host, "ownUids", false),
        .cgroups = cgroup_tree_from_json(json_at(role->host, "cgroups")),
        .toolchains = toolchains_new(),
    };
    uv_signal_init(role->loop, &runner->child_ended);
    uv_signal_start(&runner->child_ended, reap, SIGCHLD);
    *ret = runner;
    return 0;
}

static int find_toolchain(struct runner *runner, const json_t *runtime, const json_t *tools,
                          int64_t max_age_ms, json_t **ret, struct error *err)
{
    return toolchains_find(runner->toolchains, runtime, tools, max_age_ms, ret, err);
}

static bool is_idle(const struct runner *runner)
{
    return runner->chores == 0;
}

const struct step_driver step_driver_local = {
    .open = open_runner,
    .take_over = sweep,
    .find_toolchain = find_toolchain,
    .start = step_start,
    .stop = step_stop,
    .is_idle = is_idle,
};
