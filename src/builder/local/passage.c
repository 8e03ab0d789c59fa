#include "builder/local/passage.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "builder/places.h"

/* A file that cannot be read is passed over, as the tools themselves would. */
static int copy_in(const struct workspace *workspace, const char *source, const char *below,
                   struct error *err)
{
    AUTO_BUFFER struct buffer contents = {0};
    if (fs_read_file(AT_FDCWD, source, INHERITANCE_LARGEST_FILE, &contents, err) < 0)
        return 0;

    AUTO_FREE char *path = workspace_path(workspace, below);
    AUTO_FREE char *copy = xstrdup(path);
    int r = fs_make_folders(AT_FDCWD, dirname(copy), 0755, err);
    if (r < 0)
        return r;
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    r = file < 0 ? -errno : fs_write_all(file, buffer_slice(&contents));
    return r < 0 ? error_set(err, r, "copy %s for the build", source) : 0;
}

/* The step's /tmp is a folder of the workspace, and so is filled from here. */
static int pass_into_tmp(struct workspace *workspace, const char *path, const char *real_path,
                         const struct stat *status, struct error *err)
{
    const char *below = path + 1;
    if (S_ISREG(status->st_mode))
        return copy_in(workspace, path, below, err);

    AUTO_FREE char *mount_point = workspace_path(workspace, below);
    workspace_add_graft(workspace, real_path, path, false);
    return fs_make_folders(AT_FDCWD, mount_point, 0755, err);
}

/* The step's user may read a copy of what only the server's may read. */
static int cover_with_copy(struct workspace *workspace, const char *real_path, struct error *err)
{
    AUTO_FREE char *below = xasprintf("copies%s", real_path);
    AUTO_FREE char *copy = workspace_path(workspace, below);
    int r = copy_in(workspace, real_path, below, err);
    if (r == 0 && access(copy, F_OK) == 0)
        workspace_add_graft(workspace, copy, real_path, false);
    return r;
}

static int pass(struct workspace *workspace, const char *path, struct error *err)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    const struct role *role = workspace->runner->role;
    struct stat status;
    if (!real_path || stat(real_path, &status) < 0 || !places_may_show(role, path) ||
        !places_may_show(role, real_path))
        return 0;
    if (fs_path_within(path, "/tmp"))
        return pass_into_tmp(workspace, path, real_path, &status, err);

    json_array_append_new(workspace->shown, json_string(path));
    if (fs_path_within(real_path, "/tmp"))
        return pass_into_tmp(workspace, real_path, real_path, &status, err);
    if (workspace->owner && S_ISREG(status.st_mode) && !(status.st_mode & S_IROTH))
        return cover_with_copy(workspace, real_path, err);
    return 0;
}

int passage_open(struct workspace *workspace, const struct inheritance *inheritance,
                 struct error *err)
{
    int r = 0;
    const char *name;
    json_t *path;
    json_object_foreach(inheritance->home_files, name, path) {
        AUTO_FREE char *below = xasprintf("build/home/%s", name);
        r = r < 0 ? r : copy_in(workspace, json_string_value(path), below, err);
    }
    if (!workspace->runner->role->settings.isolated)
        return r;
    for (size_t i = 0; r == 0 && i < json_array_size(inheritance->paths); i++)
        r = pass(workspace, json_string_value(json_array_get(inheritance->paths, i)), err);
    return r;
}
