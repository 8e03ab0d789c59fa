#include "agent/specialize.h"

#include <sys/resource.h>

#include "base/fs.h"
#include "bundle/manifest.h"
#include "sandbox/private_files.h"

#define NEW_CACHE ".kaon-cache"

static int verify(const struct agent_setup *setup, const json_t *request, struct error *err)
{
    struct manifest expected = manifest_of_request(request);
    int r = manifest_verify(&expected, json_at(request, "signatures"), setup->keys, err);
    return r < 0 ? error_wrap(err, r, "the code was not loaded") : 0;
}

/* An interpreter maps much that it never touches, such as its threads' stacks. */
static int64_t untouched_bytes(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);
    AUTO_BUFFER struct buffer status = {0};
    struct error err;
    fs_read_file(AT_FDCWD, path, 64 * KIB, &status, &err);

    const char *mapped = strstr(buffer_string(&status), "VmData:");
    const char *touched = strstr(status.data, "RssAnon:");
    if (!mapped || !touched)
        return 0;
    int64_t kib =
        strtoll(strchr(mapped, ':') + 1, NULL, 10) - strtoll(strchr(touched, ':') + 1, NULL, 10);
    return MAX(kib, 0) * KIB;
}

static int set_limit(pid_t pid, enum __rlimit_resource resource, int64_t amount, struct error *err)
{
    /* A hard limit that is lower already cannot be raised, and will do. */
    struct rlimit limit = {(rlim_t)amount, (rlim_t)amount};
    if (prlimit(pid, resource, &limit, NULL) < 0 && errno != EPERM)
        return error_set(err, -errno, "limit the runtime");
    return 0;
}

/* These stand in for a cgroup. */
static int apply_rlimits(pid_t pid, const json_t *limits, struct error *err)
{
    int64_t memory = json_int_at(limits, "memory", 0);
    int64_t processes = json_int_at(limits, "processes", 0);
    int r = memory ? set_limit(pid, RLIMIT_DATA, memory + untouched_bytes(pid), err) : 0;
    if (r == 0 && processes)
        r = set_limit(pid, RLIMIT_NPROC, processes, err);
    return r;
}

static json_t *load_message(const struct agent_setup *setup, const json_t *request)
{
    static const char *const passed_on[] = {
        "root",      "handler",      "style",     "concurrency", "function",    "template",
        "cacheFrom", "dependencies", "libraries", "call",        "loadTimeout", "sharedNetwork",
    };
    json_t *env = json_object();
    json_object_update(env, json_at(request, "defaultEnv"));
    json_object_update(env, json_at(request, "env"));

    json_t *load = json_pack("{ss so}", "type", "load", "env", env);
    for (size_t i = 0; i < ARRAY_LEN(passed_on); i++)
        json_object_set(load, passed_on[i], json_object_get(request, passed_on[i]));
    if (json_bool_at(request, "makeCache", false))
        json_object_set_new(load, "cacheTo", json_sprintf("%s/" NEW_CACHE, setup->places.tmp));
    return load;
}

int specialize_furnish(const struct agent_setup *setup, pid_t process, const json_t *request,
                       struct error *err)
{
    int r =
        private_files_write(setup->private_folder, json_at(request, "files"), PRIVATE_TO_USER, err);
    return r < 0 ? r : apply_rlimits(process, json_at(request, "rlimits"), err);
}

int specialize_prepare(const struct agent_setup *setup, pid_t runtime, const json_t *request,
                       json_t **ret_load, struct error *err)
{
    int r = verify(setup, request, err);
    if (r == 0)
        r = specialize_furnish(setup, runtime, request, err);
    if (r == 0)
        *ret_load = load_message(setup, request);
    return r;
}

int specialize_take_cache(const struct agent_setup *setup)
{
    AUTO_FREE char *path = xasprintf("%s/" NEW_CACHE, setup->places.tmp);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

void specialize_warm_up(void)
{
    static const unsigned char seed[MANIFEST_SEED_SIZE];
    struct manifest_key key;
    manifest_key_from_seed(seed, &key);

    struct manifest manifest = {"", "", 0, "", "", "", "", NULL};
    AUTO_JSON json_t *signatures = json_pack("[o]", manifest_sign(&manifest, &key));
    AUTO_JSON json_t *keys = json_pack("[o]", manifest_key_publish(&key));
    struct error err;
    manifest_verify(&manifest, signatures, keys, &err);
}
