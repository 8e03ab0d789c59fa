#include "sandbox/cgroup_tree.h"

#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "sandbox/cgroup.h"

#define MOUNT_POINT "/sys/fs/cgroup"

enum { DESTROY_TIMEOUT_MS = 2000, EVACUATION_ROUNDS = 5 };

static const char *const controller_names[] = {
    [CGROUP_MEMORY] = "memory",
    [CGROUP_PIDS] = "pids",
    [CGROUP_CPU] = "cpu",
};

static bool has_word(struct slice words, char separator, const char *word)
{
    while (words.length)
        if (slice_equal(slice_split(&words, separator), slice_of(word)))
            return true;
    return false;
}

/* Our cgroup's path below its mount, for a v1 controller or for "", which is v2. */
static char *own_path(const char *controller)
{
    AUTO_BUFFER struct buffer table = {0};
    struct error err;
    fs_read_file(AT_FDCWD, "/proc/self/cgroup", 64 * KIB, &table, &err);

    for (struct slice rest = buffer_slice(&table); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        slice_split(&line, ':');
        struct slice controllers = slice_split(&line, ':');
        if (*controller ? has_word(controllers, ',', controller) : controllers.length == 0)
            return xstrndup(line.data, line.length > 1 ? line.length : 0);
    }
    return xstrdup("");
}

static int make_folder(const char *parent, const char *name, char **ret, struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", parent, name);
    if (mkdir(folder, 0755) < 0 && errno != EEXIST)
        return error_set(err, -errno, "make a cgroup in %s", parent);
    *ret = take_ptr(&folder);
    return 0;
}

/* Our own cgroup in that controller's hierarchy. The caller frees *ret. */
static int find_v1_parent(enum cgroup_controller controller, char **ret, struct error *err)
{
    const char *name = controller_names[controller];
    AUTO_FREE char *path = own_path(name);
    AUTO_FREE char *parent = xasprintf(MOUNT_POINT "/%s%s", name, path);
    /* A container often has its own cgroup mounted as the top one. */
    if (access(parent, F_OK) < 0)
        parent[strlen(parent) - strlen(path)] = '\0';

    AUTO_FREE char *marker = xasprintf("%s/tasks", parent);
    if (access(marker, F_OK) < 0)
        return error_say(err, -ENOENT, "the %s cgroup is not mounted", name);
    *ret = take_ptr(&parent);
    return 0;
}

static int create_v1(const char *name, struct cgroup_tree *tree, struct error *err)
{
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        AUTO_FREE char *parent = NULL;
        int r = find_v1_parent(i, &parent, err);
        if (r == 0)
            r = make_folder(parent, name, &tree->folders[i], err);
        if (r < 0 && i != CGROUP_CPU)
            return r;
    }
    tree->version = CGROUP_V1;
    return 0;
}

static void read_control(const char *folder, const char *file, struct buffer *out)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file);
    struct error err;
    fs_read_file(AT_FDCWD, path, MIB, out, &err);
    if (out->length && out->data[out->length - 1] == '\n')
        out->length--;
}

static int write_control(const char *folder, const char *file, const char *text, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file);
    return fs_write_control(AT_FDCWD, path, text, err);
}

static bool lists_controller(const char *folder, const char *file, enum cgroup_controller which)
{
    AUTO_BUFFER struct buffer words = {0};
    read_control(folder, file, &words);
    return has_word(buffer_slice(&words), ' ', controller_names[which]);
}

static bool is_delegated(const char *folder)
{
    AUTO_FREE char *procs = xasprintf("%s/cgroup.procs", folder);
    return access(folder, W_OK) == 0 && access(procs, W_OK) == 0 &&
           lists_controller(folder, "cgroup.controllers", CGROUP_MEMORY) &&
           lists_controller(folder, "cgroup.controllers", CGROUP_PIDS);
}

static int enable_controllers(const char *folder, struct error *err)
{
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        AUTO_FREE char *change = xasprintf("+%s", controller_names[i]);
        int r = write_control(folder, "cgroup.subtree_control", change, err);
        if (r < 0 && i != CGROUP_CPU)
            return r;
    }
    return 0;
}

static bool holds_only_us(const char *folder)
{
    AUTO_BUFFER struct buffer pids = {0};
    read_control(folder, "cgroup.procs", &pids);
    return !strchr(buffer_string(&pids), '\n');
}

/* A cgroup other than the machine's top one can have processes or divide its resources, not both.
 */
static int evacuate_and_enable(const char *folder, struct error *err)
{
    int r = enable_controllers(folder, err);
    for (int round = 0; r == -EBUSY && round < EVACUATION_ROUNDS; round++) {
        AUTO_FREE char *leaf = NULL;
        r = make_folder(folder, "main", &leaf, err);
        if (r < 0)
            return r;

        AUTO_BUFFER struct buffer pids = {0};
        read_control(folder, "cgroup.procs", &pids);
        for (struct slice rest = buffer_slice(&pids); rest.length;) {
            struct slice line = slice_split(&rest, '\n');
            AUTO_FREE char *pid = xstrndup(line.data, line.length);
            write_control(leaf, "cgroup.procs", pid, err); /* It may have exited. */
        }
        r = enable_controllers(folder, err);
    }
    return r;
}

static char *nearest_delegated_ancestor(const char *own)
{
    AUTO_FREE char *folder = xstrdup(own);
    struct error err;
    while (!text_equal(folder, MOUNT_POINT))
        if (is_delegated(dirname(folder)) && enable_controllers(folder, &err) == 0)
            return take_ptr(&folder);
    return NULL;
}

/* Our own cgroup is the right parent. But if others are in it, as a shell is, it is more polite to
 * stand beside it than to move them. */
static int choose_v2_parent(char **ret, struct error *err)
{
    AUTO_FREE char *path = own_path("");
    AUTO_FREE char *own = xasprintf(MOUNT_POINT "%s", path);
    bool delegated = is_delegated(own);

    char *ancestor = delegated && holds_only_us(own) ? NULL : nearest_delegated_ancestor(own);
    if (ancestor) {
        *ret = ancestor;
        return 0;
    }
    if (!delegated)
        return error_say(err, -EACCES, "the cgroup %s is not delegated to this user", own);
    int r = evacuate_and_enable(own, err);
    if (r == 0)
        *ret = take_ptr(&own);
    return r;
}

static int create_v2(const char *name, struct cgroup_tree *tree, struct error *err)
{
    AUTO_FREE char *parent = NULL;
    int r = choose_v2_parent(&parent, err);
    if (r == 0)
        r = make_folder(parent, name, &tree->folders[CGROUP_MEMORY], err);
    if (r < 0)
        return r;

    const char *folder = tree->folders[CGROUP_MEMORY];
    r = enable_controllers(folder, err);
    if (r < 0)
        return r;
    tree->folders[CGROUP_PIDS] = xstrdup(folder);
    if (lists_controller(folder, "cgroup.subtree_control", CGROUP_CPU))
        tree->folders[CGROUP_CPU] = xstrdup(folder);
    tree->version = CGROUP_V2;
    return 0;
}

/* A group's weight is spread over the CPUs. With the default, all functions together would count
 * for less on each CPU than one process, and a woken instance would wait behind the router that
 * woke it. This counts them as one process on each. */
static void weigh(const struct cgroup_tree *tree)
{
    bool is_v2 = tree->version == CGROUP_V2;
    long cpus = CLAMP(sysconf(_SC_NPROCESSORS_ONLN), 1, 100);
    AUTO_FREE char *weight = xasprintf("%ld", cpus * (is_v2 ? 100 : 1024));
    struct error ignored;
    write_control(tree->folders[CGROUP_CPU], is_v2 ? "cpu.weight" : "cpu.shares", weight, &ignored);
}

static bool is_unified(void)
{
    struct statfs mounted;
    return statfs(MOUNT_POINT, &mounted) == 0 && mounted.f_type == CGROUP2_SUPER_MAGIC;
}

static int survey_v1(struct cgroup_prospect *ret, struct error *err)
{
    int r = 0;
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        AUTO_FREE char *parent = NULL;
        r = find_v1_parent(i, &parent, err);
        if (parent && access(parent, W_OK) < 0)
            r = error_set(err, -errno, "make a cgroup in %s", parent);
        if (r < 0 && i != CGROUP_CPU)
            return r;
    }
    *ret = (struct cgroup_prospect){CGROUP_V1, .has_cpu = r == 0}; /* It comes last. */
    return 0;
}

static int survey_v2(struct cgroup_prospect *ret, struct error *err)
{
    AUTO_FREE char *path = own_path("");
    AUTO_FREE char *folder = xasprintf(MOUNT_POINT "%s", path);
    struct cgroup_prospect prospect = {CGROUP_NONE};
    for (;; dirname(folder)) {
        if (is_delegated(folder)) {
            prospect.version = CGROUP_V2;
            prospect.has_cpu |= lists_controller(folder, "cgroup.controllers", CGROUP_CPU);
        }
        if (strlen(folder) <= strlen(MOUNT_POINT))
            break;
    }
    if (prospect.version == CGROUP_NONE)
        return error_say(err, -EACCES, "the cgroup " MOUNT_POINT "%s is not delegated to this user",
                         path);
    *ret = prospect;
    return 0;
}

int cgroup_tree_survey(struct cgroup_prospect *ret, struct error *err)
{
    return is_unified() ? survey_v2(ret, err) : survey_v1(ret, err);
}

int cgroup_tree_create(const char *name, struct cgroup_tree *ret, struct error *err)
{
    *ret = (struct cgroup_tree){0};
    int r = is_unified() ? create_v2(name, ret, err) : create_v1(name, ret, err);
    if (r < 0)
        cgroup_tree_destroy(ret);
    else if (ret->folders[CGROUP_CPU])
        weigh(ret);
    return r;
}

static bool try_remove(const struct cgroup_tree *tree, const char *folder)
{
    AUTO_FOLDER DIR *groups = fs_open_folder(AT_FDCWD, folder);
    for (struct dirent *entry; groups && (entry = fs_next_entry(groups));)
        if (entry->d_type == DT_DIR)
            cgroup_remove(tree, entry->d_name);
    return rmdir(folder) == 0 || errno != EBUSY;
}

void cgroup_tree_destroy(struct cgroup_tree *tree)
{
    int64_t deadline = clock_now_ms() + DESTROY_TIMEOUT_MS;
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        while (tree->folders[i] && !try_remove(tree, tree->folders[i]) && clock_now_ms() < deadline)
            usleep(2000);
    cgroup_tree_release(tree);
}

bool cgroup_tree_has_own_folder(const struct cgroup_tree *tree, enum cgroup_controller controller)
{
    return tree->folders[controller] && (tree->version == CGROUP_V1 || controller == CGROUP_MEMORY);
}

json_t *cgroup_tree_to_json(const struct cgroup_tree *tree)
{
    json_t *json = json_pack("{si}", "version", (int)tree->version);
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        if (tree->folders[i])
            json_object_set_new(json, controller_names[i], json_string(tree->folders[i]));
    return json;
}

struct cgroup_tree cgroup_tree_from_json(const json_t *json)
{
    struct cgroup_tree tree = {.version = (enum cgroup_version)json_int_at(json, "version", 0)};
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        replace_string(&tree.folders[i], json_text_at(json, controller_names[i], NULL));
    return tree;
}

void cgroup_tree_release(struct cgroup_tree *tree)
{
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        free(tree->folders[i]);
    *tree = (struct cgroup_tree){0};
}
