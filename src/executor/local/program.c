#include "executor/local/program.h"

#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/text.h"
#include "base/work.h"
#include "executor/loading.h"
#include "executor/local/pool.h"
#include "model/links.h"
#include "model/patterns.h"
#include "sandbox/root.h"

#define LARGEST_CACHE (256 * MIB)

/* A program that listens on a port must not share the host's, or callers could go round the router.
 */
static const char *network_of(const struct program *program, const json_t *runtime)
{
    const struct revision *revision = &program->revision;
    const char *network =
        settings_network(&program->driver->setup.role->settings, revision->network);
    bool listens = patterns_match(json_at(runtime, "spec.run.ownNetwork"), revision->style);
    return listens && text_equal(network, "host") ? "own" : network;
}

struct program *program_new(struct driver *driver, json_t *revision, json_t *runtime)
{
    struct program *program = xmalloc(sizeof *program);
    *program = (struct program){
        .driver = driver,
        .holders = 1,
        .object = json_incref(revision),
        .revision = revision_read(revision),
    };
    AUTO_JSON json_t *links =
        driver->isolated ? links_of_container(runtime, &program->revision) : NULL;
    program->pool = pool_hold(driver, runtime, network_of(program, runtime), links);
    program->code = code_hold(driver->code, &program->revision);
    return program;
}

struct program *program_hold(struct program *program)
{
    program->holders++;
    return program;
}

void program_release(struct program *program)
{
    if (!program || --program->holders > 0)
        return;
    if (program->cache)
        janitor_remove_path(program->driver->janitor, program->cache);
    code_release(program->code);
    pool_release(program->pool);
    json_decref(program->object);
    free(program->cache);
    free(program);
}

struct cache_copy {
    struct program *program;
    int source;
    bool is_complete;
};

static void copy_cache(void *arg)
{
    struct cache_copy *copy = arg;
    AUTO_CLOSE int source = copy->source;
    struct stat status;
    if (fstat(source, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_CACHE)
        return;

    AUTO_CLOSE int target =
        open(copy->program->cache, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (target < 0 || fchmod(target, 0644) < 0)
        return;
    off_t copied = 0;
    while (copied < status.st_size)
        if (sendfile(target, source, &copied, (size_t)(status.st_size - copied)) <= 0)
            return;
    copy->is_complete = true;
}

static void on_cache_copied(void *arg)
{
    AUTO_FREE struct cache_copy *copy = arg;
    copy->program->cache_state = copy->is_complete ? CACHE_SAVED : CACHE_NONE;
    program_release(copy->program);
}

void program_save_cache(struct program *program, int file)
{
    if (program->cache_state != CACHE_NONE) {
        close(file);
        return;
    }
    program->cache_state = CACHE_SAVING;
    if (!program->cache)
        program->cache = code_store_new_path(program->driver->code, ".compiled");

    struct cache_copy *copy = xmalloc(sizeof *copy);
    *copy = (struct cache_copy){.program = program_hold(program), .source = file};
    work_submit(program->driver->loop, copy_cache, on_cache_copied, copy);
}

int program_mount(const struct program *program, int pidfd, struct error *err)
{
    if (!program->driver->isolated)
        return 0;

    struct root_graft grafts[4] = {{code_folder(program->code), ROOT_CODE}};
    size_t count = 1;
    AUTO_FREE char *layer = code_layer_folder(program->code);
    AUTO_FREE char *place =
        layer ? xasprintf(ROOT_CODE "/%s", program->revision.layer_folder) : NULL;
    if (layer)
        grafts[count++] = (struct root_graft){layer, place};
    if (program->revision.libraries)
        grafts[count++] = (struct root_graft){code_libraries_folder(program->code), ROOT_LIBRARIES};
    if (program->cache_state == CACHE_SAVED)
        grafts[count++] = (struct root_graft){program->cache, ROOT_CACHE};
    return root_graft(pidfd, grafts, count, err);
}

static json_t *path_in_container(const struct driver *driver, const char *mounted, const char *ours)
{
    return driver->isolated ? json_string(mounted)
                            : json_sprintf("%s/%s", driver->setup.role->data_dir, ours);
}

static json_t *rlimits(const struct driver *driver, const struct revision *revision)
{
    if (driver->cgroups.version != CGROUP_NONE)
        return NULL;
    /* Processes are counted for each user namespace, so outside one all the user's would count. */
    return json_pack("{sI sI}", "memory", (json_int_t)revision->memory, "processes",
                     (json_int_t)(driver->isolated ? revision->processes + 1 : 0));
}

static void describe_code(const struct program *program, json_t *message)
{
    const struct revision *revision = &program->revision;
    json_t *root = path_in_container(program->driver, ROOT_CODE, code_folder(program->code));
    json_object_set_new(message, "root", root);
    if (revision->layer)
        json_object_set_new(message, "dependencies",
                            json_sprintf("%s/%s", json_string_value(root), revision->layer_folder));
    if (revision->libraries) {
        AUTO_JSON json_t *bundle = path_in_container(program->driver, ROOT_LIBRARIES,
                                                     code_libraries_folder(program->code));
        json_object_set_new(message, "libraries",
                            json_sprintf("%s/%s", json_string_value(bundle), revision->style));
    }
}

json_t *program_specialize_message(const struct program *program,
                                   const struct container_order *order)
{
    const struct driver *driver = program->driver;
    const struct revision *revision = &program->revision;
    json_t *message = loading_message(driver->setup.role, revision, order);
    describe_code(program, message);
    json_object_set_new(json_at(message, "call"), "socket",
                        path_in_container(driver, ROOT_CALL_SOCKET, DATA_CALL_SOCKET));
    json_object_set_new(message, "rlimits", rlimits(driver, revision));

    if (program->cache_state == CACHE_SAVED)
        json_object_set_new(message, "cacheFrom",
                            path_in_container(driver, ROOT_CACHE, program->cache));
    else
        json_object_set_new(message, "makeCache", json_true());
    return message;
}
