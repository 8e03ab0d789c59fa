#include "pod/furnish.h"

#include "base/copy.h"
#include "base/fs.h"
#include "base/installation.h"
#include "model/pod_setup.h"
#include "pod/build_folders.h"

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
    return r < 0 ? r : copy_tree(source, target, COPY_FOLLOWING_LINKS, err);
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
    return copy_tree(source, target, COPY_FOLLOWING_LINKS, err);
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
