#include "pod/furnish.h"

#include <sys/stat.h>

#include "base/fs.h"
#include "base/installation.h"
#include "model/pod_setup.h"
#include "pod/build_folders.h"

static int copy_file(const char *from, const struct stat *status, const char *to, struct error *err)
{
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return error_set(err, -errno, "open %s", from);
    mode_t mode = status->st_mode & S_IXUSR ? 0755 : 0644;
    AUTO_CLOSE int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (target < 0)
        return error_set(err, -errno, "create %s", to);

    int r = fs_copy(source, target);
    return r < 0 ? error_set(err, r, "write %s", to) : 0;
}

/* Follows links, as they may lead out of what is copied. */
static int copy_tree(const char *from, const char *to, struct error *err)
{
    struct stat status;
    if (stat(from, &status) < 0)
        return error_set(err, -errno, "find %s in Kaon's image", from);
    if (!S_ISDIR(status.st_mode))
        return copy_file(from, &status, to, err);

    AUTO_FOLDER DIR *folder = opendir(from);
    if (!folder)
        return error_set(err, -errno, "open %s", from);
    int r = fs_make_folders(AT_FDCWD, to, 0755, err);
    for (struct dirent *entry; r == 0 && (entry = fs_next_entry(folder));) {
        AUTO_FREE char *source = xasprintf("%s/%s", from, entry->d_name);
        AUTO_FREE char *target = xasprintf("%s/%s", to, entry->d_name);
        r = copy_tree(source, target, err);
    }
    return r;
}

static int write_scripts(json_t *scripts, const char *folder, struct error *err)
{
    int r = fs_make_folders(AT_FDCWD, folder, 0755, err);
    const char *name;
    json_t *text;
    json_object_foreach(scripts, name, text) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
        if (r == 0)
            r = fs_replace_file(AT_FDCWD, path, 0755, slice_of(json_text_at(text, "", "")), err);
    }
    return r;
}

/* Kubernetes may run an init container again, so each of these begins afresh. */
static int bring_agent(struct error *err)
{
    AUTO_FREE char *source = installation_path("kaon-agent");
    AUTO_FREE char *target = pod_path(POD_AGENT);
    int r = fs_remove_tree(AT_FDCWD, target, err);
    return r < 0 ? r : copy_tree(source, target, err);
}

static int bring_runtime(const json_t *setup, struct error *err)
{
    AUTO_FREE char *target = pod_path(POD_RUNTIME);
    int r = fs_remove_tree(AT_FDCWD, target, err);
    if (r < 0)
        return r;

    const char *files = json_text_at(setup, "files", NULL);
    if (!files)
        return write_scripts(json_at(setup, "scripts"), target, err);
    AUTO_FREE char *runtimes = installation_path("runtimes");
    AUTO_FREE char *source = xasprintf("%s/%s", runtimes, files);
    return copy_tree(source, target, err);
}

/* The other containers mount a volume there, and to them the folder above is read-only. */
static int make_place_for_libraries(struct error *err)
{
    AUTO_FREE char *path = pod_path(POD_LIBRARIES);
    return fs_make_folders(AT_FDCWD, path, 0755, err);
}

int furnish_run(struct error *err)
{
    AUTO_JSON json_t *setup = NULL;
    int r = pod_setup_read(&setup, err);
    if (r == 0)
        r = bring_agent(err);
    if (r == 0)
        r = make_place_for_libraries(err);
    if (r == 0)
        r = build_folders_make(json_at(setup, "places"), err);
    return r < 0 ? r : bring_runtime(setup, err);
}
