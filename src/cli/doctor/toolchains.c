/* Whether the programs that each built-in runtime names are where the server will look for them.
 *
 * Stored Runtimes are left alone: finding a program may mean running what its Runtime says, and
 * whoever runs this command may have more rights than whoever wrote that. */
#include <sys/stat.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "controller/built_in.h"
#include "model/patch.h"
#include "sandbox/interpreter.h"

#define REINSTALL "Install Kaon again, with `make install` or its package"

char *checkup_server_path(const struct checkup *checkup)
{
    AUTO_FREE char *file = xasprintf("/proc/%d/environ", (int)checkup->supervisor);
    AUTO_BUFFER struct buffer variables = {0};
    struct stat status;
    struct error ignored;
    if (checkup->supervisor && stat(file, &status) == 0 && status.st_uid == geteuid())
        fs_read_file(AT_FDCWD, file, MIB, &variables, &ignored);

    for (struct slice rest = buffer_slice(&variables); rest.length;) {
        struct slice value = slice_split(&rest, '\0');
        if (slice_equal(slice_split(&value, '='), SLICE("PATH")))
            return xstrndup(value.data, value.length);
    }
    return xstrdup(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");
}

/* definition is a Runtime's run, or one of its tools. The caller frees *ret. */
static int locate(const char *program, const json_t *definition, char **ret, struct error *err)
{
    const json_t *words = json_at(definition, "locate");
    AUTO_FREE const char **command = xcalloc(json_array_size(words) + 2, sizeof *command);
    command[0] = program;
    for (size_t i = 0; i < json_array_size(words); i++)
        command[i + 1] = json_string_value(json_array_get(words, i));
    return interpreter_locate((char *const *)command, NULL, ret, err);
}

static bool is_in_use(const struct checkup *checkup, const char *runtime)
{
    size_t i;
    const json_t *function;
    json_array_foreach(checkup->functions, i, function)
        if (text_equal(json_text_at(function, "spec.runtime", NULL), runtime))
            return true;
    return false;
}

struct inventory {
    struct checkup *checkup;
    const char *runtime;
    struct buffer found;
};

/* level is what its absence would be. */
static void look_for(struct inventory *inventory, const char *program, const json_t *definition,
                     enum level level)
{
    AUTO_FREE char *path = NULL;
    struct error err;
    int r = locate(program, definition, &path, &err);
    if (r == 0 && !fs_path_within(path, "/tmp")) {
        buffer_printf(&inventory->found, "%s%s", inventory->found.length ? ", " : "", path);
        return;
    }
    if (json_bool_at(definition, "optional", false))
        return;

    AUTO_FREE char *remedy = xasprintf("Install the package %s, or put %s on the server's PATH",
                                       json_text_at(definition, "package", program), program);
    AUTO_FREE char *shim = interpreter_search(program, getenv("PATH"));
    if (r == 0)
        checkup_add(inventory->checkup, level, "Install it outside /tmp",
                    "%s: %s is under /tmp, which sandboxes do not see", inventory->runtime, path);
    else if (shim)
        checkup_add(inventory->checkup, level, remedy, "%s: %s", inventory->runtime, err.message);
    else
        checkup_add(inventory->checkup, level, remedy, "%s: %s is missing%s", inventory->runtime,
                    program, json_at(definition, "when") ? ", which some projects need" : "");
}

static void check_runtime(struct checkup *checkup, const char *name, const json_t *spec)
{
    struct inventory inventory = {checkup, name};
    bool in_use = is_in_use(checkup, name);
    const char *program = json_string_value(json_array_get(json_at(spec, "run.command"), 0));
    if (program && program[0] != '{')
        look_for(&inventory, program, json_at(spec, "run"), in_use ? LEVEL_ERROR : LEVEL_NOTE);

    size_t i;
    const json_t *tool;
    json_array_foreach(json_at(spec, "build.tools"), i, tool)
        look_for(&inventory, json_text_at(tool, "program", ""), tool,
                 in_use && !json_at(tool, "when") ? LEVEL_WARNING : LEVEL_NOTE);
    if (inventory.found.length)
        checkup_add(checkup, LEVEL_OK, NULL, "%s: %s", name, buffer_string(&inventory.found));
    buffer_release(&inventory.found);
}

static void check_folder(struct checkup *checkup, const char *runtimes, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s/runtime.yaml", runtimes, name);
    AUTO_JSON json_t *runtime = NULL;
    struct error err;
    int r = built_in_read(path, KIND_RUNTIME, &runtime, &err);
    if (r < 0) {
        if (r != -ENOENT && r != -ENOTDIR)
            checkup_add(checkup, LEVEL_ERROR, REINSTALL, "%s", err.message);
        return;
    }
    json_t *patch = json_object_get(checkup->settings.runtimes, name);
    AUTO_JSON json_t *spec = patch ? patch_merge(json_at(runtime, "spec"), patch)
                                   : json_incref(json_at(runtime, "spec"));
    check_runtime(checkup, name, spec);
}

static void check_companion(struct checkup *checkup, const char *name)
{
    AUTO_FREE char *path = installation_path(name);
    if (access(path, X_OK) < 0)
        checkup_add(checkup, LEVEL_ERROR, REINSTALL, "%s cannot be run: %s", path, strerror(errno));
}

void check_toolchains(struct checkup *checkup)
{
    AUTO_FREE char *path = checkup_server_path(checkup);
    setenv("PATH", path, true);

    check_companion(checkup, "kaon-supervisor");
    check_companion(checkup, "kaon-agent");

    AUTO_FREE char *runtimes = installation_path("runtimes");
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(runtimes, &entries, NULL, alphasort);
    if (count < 0)
        checkup_add(checkup, LEVEL_ERROR, REINSTALL, "%s cannot be read: %s", runtimes,
                    strerror(errno));
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        if (entry->d_name[0] != '.')
            check_folder(checkup, runtimes, entry->d_name);
    }
}
