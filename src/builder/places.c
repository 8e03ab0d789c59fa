#include "builder/places.h"

#include "base/fs.h"
#include "base/text.h"
#include "sandbox/root.h"

const struct places places_isolated = {ROOT_CODE, ROOT_BUILD, ROOT_BUILD "/cache", "/tmp"};

static void set_path(json_t *variables, const char *name, const char *folder, const char *below)
{
    AUTO_FREE char *path = below ? xasprintf("%s/%s", folder, below) : xstrdup(folder);
    json_object_set_new(variables, name, json_text(slice_of(path)));
}

json_t *places_variables(const struct places *places, const struct step_order *order)
{
    json_t *variables = json_copy(order->variables);
    set_path(variables, "KAON_ROOT", places->root, NULL);
    set_path(variables, "HOME", places->build, "home");
    set_path(variables, "TMPDIR", places->tmp, NULL);
    set_path(variables, "KAON_INPUTS", places->build, "inputs");
    set_path(variables, "KAON_CACHE", places->cache, NULL);
    if (order->kind == STEP_LIBRARIES)
        set_path(variables, "KAON_LIBRARIES", places->root, order->folder);
    else if (order->folder)
        set_path(variables, "KAON_DEPENDENCIES", places->root, order->folder);
    return variables;
}

/* A setting such as PREFIX=/ must not show the whole machine. */
bool places_may_show(const struct role *role, const char *path)
{
    static const char *const apart[] = {"/proc",   "/sys",     "/dev",    ROOT_CODE,
                                        ROOT_KAON, "/secrets", "/configs"};
    const char *data = role->data_dir;
    const char *home = getenv("HOME");
    for (size_t i = 0; i < ARRAY_LEN(apart); i++)
        if (fs_path_within(path, apart[i]))
            return false;
    return !fs_path_within(path, data) && !fs_path_within(data, path) &&
           !(home && fs_path_within(home, path)) && !text_equal(path, "/tmp") &&
           !text_equal(path, "/etc") && !text_equal(path, "/run") && !strstr(path, "/../");
}

/* However small the cache, there is room for the largest output. */
int64_t places_disk_limit(const struct settings *settings)
{
    return MAX(settings->max_build_cache, 2 * settings->max_bundle);
}
