#include "builder/local/workspace.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/random.h"
#include "base/text.h"
#include "builder/local/disk.h"
#include "builder/local/passage.h"
#include "builder/places.h"
#include "bundle/harvest.h"
#include "sandbox/host.h"
#include "sandbox/root.h"

/* Above the executor's, and below those that systemd keeps for itself. */
enum { FIRST_UID = HOST_FIRST_UID + HOST_UID_COUNT, UID_COUNT = 0xe0000 };

/* The same after a restart, since it owns the namespace's caches. Two namespaces that draw the same
 * one still see none of each other's folders. */
static uid_t uid_of(const char *owner)
{
    struct digest digest = digest_of(slice_of(owner));
    AUTO_FREE char *digits = xstrndup(digest_hex(digest.text), 8);
    return FIRST_UID + (uid_t)(strtoul(digits, NULL, 16) % UID_COUNT);
}

static bool is_isolated(const struct workspace *workspace)
{
    return workspace->runner->role->settings.isolated;
}

struct workspace workspace_make(const struct runner *runner, const char *owner)
{
    char *id = random_hex(8);
    return (struct workspace){
        .runner = runner,
        .id = id,
        .path = xasprintf(WORK_FOLDER "/%s", id),
        .owner = runner->own_uids ? uid_of(owner) : 0,
        .shown = json_array(),
        .grafts = json_array(),
    };
}

char *workspace_path(const struct workspace *workspace, const char *below)
{
    return xasprintf("%s/%s", workspace->path, below);
}

void workspace_add_graft(struct workspace *workspace, const char *source, const char *target,
                         bool writable)
{
    json_array_append_new(workspace->grafts, json_pack("{ss ss sb}", "source", source, "target",
                                                       target, "writable", writable));
}

/* Filling */

static int make_folder(const struct workspace *workspace, const char *below, struct error *err)
{
    AUTO_FREE char *path = workspace_path(workspace, below);
    return fs_make_folders(AT_FDCWD, path, 0755, err);
}

static int unpack(const struct workspace *workspace, int bundle, const char *digest,
                  const char *below, struct error *err)
{
    int r = make_folder(workspace, below, err);
    if (r < 0)
        return r;
    AUTO_FREE char *path = workspace_path(workspace, below);
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 ? error_set(err, -errno, "open %s", path)
                      : bundle_unpack(bundle, digest, folder, err);
}

/* Without isolation nothing can be mounted read-only, so each step gets a copy. */
int workspace_hold_layer(struct workspace *workspace, const struct step_order *order,
                         bool *ret_is_there, struct error *err)
{
    AUTO_FREE char *name = xasprintf(CACHE_LAYER_PREFIX "%s", digest_hex(order->layer));
    int r = is_isolated(workspace) ? cache_hold(name, &workspace->layer, err) : 0;
    *ret_is_there = workspace->layer.files && access(workspace->layer.files, F_OK) == 0;
    return r;
}

static int cache_layer(const struct workspace *workspace, const struct step_order *order,
                       int bundle, struct error *err)
{
    int r = unpack(workspace, bundle, order->layer, "layer", err);
    if (r < 0)
        return r;
    /* Another step may have been quicker. */
    AUTO_FREE char *path = workspace_path(workspace, "layer");
    cache_forget_size(&workspace->layer);
    if (rename(path, workspace->layer.files) < 0 && errno != ENOTEMPTY && errno != EEXIST)
        return error_set(err, -errno, "keep the dependencies");
    return 0;
}

static int place_layer(struct workspace *workspace, const struct step_order *order, int bundle,
                       struct error *err)
{
    AUTO_FREE char *below = xasprintf("function/%s", order->folder);
    AUTO_FREE char *path = workspace_path(workspace, below);
    int r = fs_remove_tree(AT_FDCWD, path, err);
    if (r < 0 || !is_isolated(workspace))
        return r < 0 ? r : unpack(workspace, bundle, order->layer, "function", err);

    AUTO_FREE char *source = xasprintf("%s/%s", workspace->layer.files, order->folder);
    AUTO_FREE char *target = xasprintf(ROOT_CODE "/%s", order->folder);
    workspace_add_graft(workspace, source, target, false);
    r = make_folder(workspace, below, err);
    return r == 0 && bundle >= 0 ? cache_layer(workspace, order, bundle, err) : r;
}

static int hold_tools(struct workspace *workspace, const struct step_order *order,
                      struct error *err)
{
    AUTO_FREE char *owner =
        xasprintf("%s %s %s", order->owner, json_text_at(order->runtime, "metadata.name", ""),
                  json_text_at(order->toolchain, "identity", ""));
    struct digest digest = digest_of(slice_of(owner));
    AUTO_FREE char *name = xasprintf("tools-%s", digest_hex(digest.text));
    int r = cache_hold(name, &workspace->tools, err);
    if (r < 0)
        return r;
    workspace->tools_size = cache_size(&workspace->tools);
    cache_forget_size(&workspace->tools);

    /* It has another owner if it is new, or if the data folder was copied. */
    const char *files = workspace->tools.files;
    struct stat status;
    r = fs_make_folders(AT_FDCWD, files, 0755, err);
    if (r == 0 && workspace->owner && stat(files, &status) == 0 &&
        status.st_uid != workspace->owner)
        r = disk_give(files, workspace->owner, err);
    return r;
}

static int make_own_folders(struct workspace *workspace, struct error *err)
{
    static const struct {
        const char *below, *target;
    } folders[] = {
        {"function", ROOT_CODE}, {"build", ROOT_BUILD}, {"tmp", "/tmp"},
        {"build/home"},          {"build/cache"},
    };
    int r = 0;
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(folders); i++) {
        AUTO_FREE char *path = workspace_path(workspace, folders[i].below);
        r = fs_make_folders(AT_FDCWD, path, 0755, err);
        if (folders[i].target)
            workspace_add_graft(workspace, path, folders[i].target, true);
    }
    workspace_add_graft(workspace, workspace->tools.files, ROOT_BUILD "/cache", true);
    return r;
}

int workspace_fill(struct workspace *workspace, const struct step_order *order, int layer,
                   struct error *err)
{
    int r = hold_tools(workspace, order, err);
    if (r == 0)
        r = make_own_folders(workspace, err);
    if (r == 0)
        r = unpack(workspace, order->source, order->source_digest, "function", err);
    if (r == 0 && order->layer)
        r = place_layer(workspace, order, layer, err);
    if (r == 0)
        r = passage_open(workspace, order->inheritance, err);
    if (r == 0 && workspace->owner)
        r = disk_give(workspace->path, workspace->owner, err);
    return r;
}

/* Paths as the step sees them */

static char *whole_path(const struct workspace *workspace, const char *below)
{
    return xasprintf("%s/%s/%s", workspace->runner->role->data_dir, workspace->path, below);
}

char *workspace_root(const struct workspace *workspace)
{
    return is_isolated(workspace) ? xstrdup(ROOT_CODE) : whole_path(workspace, "function");
}

json_t *workspace_variables(const struct workspace *workspace, const struct step_order *order)
{
    if (is_isolated(workspace))
        return places_variables(&places_isolated, order);

    AUTO_FREE char *root = workspace_root(workspace);
    AUTO_FREE char *build = whole_path(workspace, "build");
    AUTO_FREE char *tmp = whole_path(workspace, "tmp");
    AUTO_FREE char *cache =
        xasprintf("%s/%s", workspace->runner->role->data_dir, workspace->tools.files);
    return places_variables(&(struct places){root, build, cache, tmp}, order);
}

/* Results */

static int open_folder(const struct workspace *workspace, const char *below)
{
    AUTO_FREE char *path = workspace_path(workspace, below);
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int workspace_pack(const struct workspace *workspace, const struct step_order *order,
                   int *ret_bundle, struct error *err)
{
    const struct settings *settings = &workspace->runner->role->settings;
    struct bundle_limits limits = {settings->max_bundle, settings->max_bundle_files};
    AUTO_CLOSE int root = open_folder(workspace, "function");
    if (root < 0)
        return error_set(err, -errno, "open the working folder");
    if (order->layer) {
        AUTO_FREE char *layer = xasprintf("%s/function/%s", workspace->path, order->folder);
        disk_remove(layer);
    }
    const char *only = order->kind == STEP_COMPILE ? NULL : order->folder;
    return harvest_pack(root, only, &limits, workspace->path, ret_bundle, err);
}

json_t *workspace_read_inputs(const struct workspace *workspace)
{
    AUTO_CLOSE int folder = open_folder(workspace, "build");
    AUTO_FREE char *root = workspace_root(workspace);
    return harvest_inputs(folder, root);
}

void workspace_remove(struct workspace *workspace)
{
    disk_remove(workspace->path);
    cache_release(&workspace->tools);
    cache_release(&workspace->layer);
    json_decref(workspace->shown);
    json_decref(workspace->grafts);
    free(workspace->path);
    free(workspace->id);
}
