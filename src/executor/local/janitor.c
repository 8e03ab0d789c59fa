#include "executor/local/janitor.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/list.h"
#include "base/log.h"
#include "base/timer.h"
#include "base/work.h"
#include "model/role.h"

enum { FIRST_RETRY_MS = 10, LONGEST_RETRY_MS = 5000 };

struct chore {
    struct list_node node;
    bool is_instance;
    char name[];
};

struct janitor {
    uv_loop_t *loop;
    const struct cgroup_tree *cgroups;
    struct timer *timer;
    int64_t retry_ms;
    struct list waiting;
    struct list round; /* the worker's, while is_working */
    bool is_working;
};

char *janitor_socket_path(const char *id)
{
    return xasprintf(DATA_PRIVATE "/%s.sock", id);
}

char *janitor_scratch_path(const char *id)
{
    return xasprintf(DATA_PRIVATE "/%s.files", id);
}

static void remove_path(const char *path)
{
    struct error err;
    if (fs_remove_tree(AT_FDCWD, path, &err) < 0)
        log_warning("%s", err.message);
}

static bool try_chore(const struct janitor *janitor, const struct chore *chore)
{
    if (!chore->is_instance) {
        remove_path(chore->name);
        return true;
    }
    if (!cgroup_remove(janitor->cgroups, chore->name))
        return false;
    AUTO_FREE char *socket = janitor_socket_path(chore->name);
    AUTO_FREE char *scratch = janitor_scratch_path(chore->name);
    remove_path(socket);
    remove_path(scratch);
    return true;
}

static void do_round(void *arg)
{
    struct janitor *janitor = arg;
    LIST_FOR_EACH(chore, &janitor->round, struct chore, node) {
        if (try_chore(janitor, chore)) {
            list_remove(&chore->node);
            free(chore);
        }
    }
}

static void on_round_done(void *arg)
{
    struct janitor *janitor = arg;
    janitor->is_working = false;
    if (janitor->waiting.length) {
        timer_start(janitor->timer, 0);
    } else if (janitor->round.length) {
        timer_start(janitor->timer, janitor->retry_ms);
        janitor->retry_ms = MIN(janitor->retry_ms * 2, LONGEST_RETRY_MS);
    }
}

static void start_round(void *arg)
{
    struct janitor *janitor = arg;
    LIST_FOR_EACH(chore, &janitor->waiting, struct chore, node)
        list_append(&janitor->round, &chore->node);
    janitor->is_working = true;
    work_submit(janitor->loop, do_round, on_round_done, janitor);
}

struct janitor *janitor_new(uv_loop_t *loop, const struct cgroup_tree *cgroups)
{
    struct janitor *janitor = xmalloc(sizeof *janitor);
    *janitor = (struct janitor){.loop = loop, .cgroups = cgroups};
    janitor->timer = timer_new(loop, start_round, janitor);
    return janitor;
}

static void add_chore(struct janitor *janitor, const char *name, bool is_instance)
{
    size_t size = strlen(name) + 1;
    struct chore *chore = xcalloc(1, sizeof *chore + size);
    chore->is_instance = is_instance;
    memcpy(chore->name, name, size);
    list_append(&janitor->waiting, &chore->node);

    janitor->retry_ms = FIRST_RETRY_MS;
    if (!janitor->is_working)
        timer_start(janitor->timer, 0);
}

void janitor_remove_instance(struct janitor *janitor, const char *id)
{
    add_chore(janitor, id, true);
}

void janitor_remove_path(struct janitor *janitor, const char *path)
{
    add_chore(janitor, path, false);
}

static void sweep_folder(struct janitor *janitor, const char *path, bool only_folders,
                         bool (*is_alive)(const char *id, void *arg), void *arg)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, path);
    for (struct dirent *entry; folder && (entry = fs_next_entry(folder));) {
        AUTO_FREE char *id = xstrndup(entry->d_name, strcspn(entry->d_name, "."));
        if ((!only_folders || entry->d_type == DT_DIR) && *id && !is_alive(id, arg))
            janitor_remove_instance(janitor, id);
    }
}

void janitor_sweep(struct janitor *janitor, bool (*is_alive)(const char *id, void *arg), void *arg)
{
    sweep_folder(janitor, DATA_PRIVATE, false, is_alive, arg);
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        if (cgroup_tree_has_own_folder(janitor->cgroups, i))
            sweep_folder(janitor, janitor->cgroups->folders[i], true, is_alive, arg);
}
