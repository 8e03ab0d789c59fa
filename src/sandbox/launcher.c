#include "sandbox/launcher.h"

#include <sys/stat.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"
#include "sandbox/cgroup_tree.h"
#include "sandbox/channel.h"

struct launcher {
    const struct role *role;
    json_t *runtime;
    json_t *extra;
    struct channel *channel; /* NULL while there is no process */
    int64_t resolver_stamp;
};

struct launcher *launcher_new(const struct role *role, json_t *runtime, json_t *extra)
{
    struct launcher *launcher = xmalloc(sizeof *launcher);
    *launcher = (struct launcher){role, json_incref(runtime), extra};
    return launcher;
}

const char *launcher_interpreter_name(const json_t *runtime)
{
    const char *name =
        json_text_at(json_array_get(json_at(runtime, "spec.run.command"), 0), "", "");
    return name[0] == '{' ? NULL : name;
}

/* The process has copied these files, and a laptop rewrites them on each new network. */
static int64_t resolver_stamp(void)
{
    struct stat resolver = {0};
    struct stat hosts = {0};
    stat("/etc/resolv.conf", &resolver);
    stat("/etc/hosts", &hosts);
    return resolver.st_mtime + hosts.st_mtime;
}

static json_t *hidden_folders(const struct role *role)
{
    json_t *hidden = json_pack("[o]", json_text(slice_of(role->data_dir)));
    const char *home = getenv("HOME");
    AUTO_FREE char *real_home = home ? realpath(home, NULL) : NULL;

    /* Some system accounts are at home in /, /bin or /usr/sbin. */
    if (real_home && !fs_path_within("/usr/sbin", real_home) &&
        !fs_path_within("/usr/bin", real_home))
        json_array_append_new(hidden, json_text(slice_of(real_home)));
    return hidden;
}

static json_t *shown_paths(const struct launcher *launcher)
{
    json_t *paths = json_array();
    json_array_extend(paths, json_at(launcher->runtime, "spec.run.paths"));
    json_array_extend(paths, json_at(launcher->extra, "paths"));
    return paths;
}

static json_t *setup_message(const struct launcher *launcher)
{
    const struct role *role = launcher->role;
    const json_t *run = json_at(launcher->runtime, "spec.run");
    CLEANUP(cgroup_tree_release)
    struct cgroup_tree cgroups = cgroup_tree_from_json(json_at(role->host, "cgroups"));

    json_t *setup = json_pack("{ss sb sb}", "type", "setup", "isolated", role->settings.isolated,
                              "cgroupV2", cgroups.version == CGROUP_V2);
    json_object_update(setup, launcher->extra);
    json_object_set(setup, "command", json_at(run, "command"));
    json_object_set(setup, "env", json_at(run, "env"));
    json_object_set(setup, "scripts", json_at(run, "scripts"));
    json_object_set_new(setup, "paths", shown_paths(launcher));
    json_object_set_new(setup, "tmpSize", json_integer(role->settings.tmp_size));
    json_object_set_new(setup, "staging", json_string(DATA_PRIVATE));
    json_object_set_new(setup, "hidden", hidden_folders(role));

    const char *files = json_text_at(run, "files", NULL);
    if (files) {
        AUTO_FREE char *runtimes = installation_path("runtimes");
        json_object_set_new(setup, "runtimeFolder", json_sprintf("%s/%s", runtimes, files));
    }
    return setup;
}

static void on_packet(struct packet *packet, void *arg)
{
    (void)packet; /* A launcher answers on each sandbox's own socket. */
    (void)arg;
}

static void on_close(void *arg)
{
    launcher_reset(arg);
}

/* The caller frees the array alone. */
static const char **agent_arguments(const struct launcher *launcher)
{
    const json_t *locate = json_at(launcher->runtime, "spec.run.locate");
    const char **argv = xcalloc(json_array_size(locate) + 5, sizeof *argv);
    argv[0] = "kaon-agent";

    const char *name = launcher_interpreter_name(launcher->runtime);
    const char *found = name ? json_text_at(launcher->extra, "interpreter", NULL) : "";
    if (found) {
        argv[1] = "launch";
        argv[2] = found;
        return argv;
    }
    argv[1] = "locate";
    argv[2] = json_text_at(launcher->runtime, "spec.run.package", "");
    argv[3] = name;
    for (size_t i = 0; i < json_array_size(locate); i++)
        argv[4 + i] = json_string_value(json_array_get(locate, i));
    return argv;
}

static int spawn(struct launcher *launcher, struct error *err)
{
    static const struct channel_events events = {on_packet, on_close};

    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    int r = packet_pair(&ours, &theirs, err);
    if (r < 0)
        return r;

    pid_t pid;
    AUTO_FREE char *program = installation_path("kaon-agent");
    const int fds[] = {-1, -1, -1, theirs};
    AUTO_FREE const char **argv = agent_arguments(launcher);
    char **env = text_equal(argv[1], "locate") ? environ : (char *[]){NULL};
    struct process_spec spec = {program, (char *const *)argv, env, fds, ARRAY_LEN(fds)};
    r = process_spawn(&spec, &pid, err);
    if (r < 0)
        return r;

    launcher->channel = channel_new(launcher->role->loop, take_fd(&ours), &events, launcher);
    channel_send(launcher->channel, setup_message(launcher), NULL, 0);
    return 0;
}

int launcher_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    int64_t stamp = resolver_stamp();
    if (stamp != launcher->resolver_stamp)
        launcher_reset(launcher);
    launcher->resolver_stamp = stamp;

    int r = launcher->channel ? 0 : spawn(launcher, err);
    if (r < 0)
        return r;

    json_t *request = json_pack("{ss ss sI sb}", "type", "launch", "network", launch->network,
                                "uid", (json_int_t)launch->uid, "pool", launch->for_pool);
    if (!launcher->role->settings.isolated)
        json_object_set_new(request, "scratch",
                            json_sprintf("%s/%s", launcher->role->data_dir, launch->scratch));
    channel_send(launcher->channel, request, launch->fds, launch->fd_count);
    return 0;
}

void launcher_reset(struct launcher *launcher)
{
    channel_free(take_ptr(&launcher->channel));
}

void launcher_amend(struct launcher *launcher, const char *name, json_t *value)
{
    json_object_set(launcher->extra, name, value);
    launcher_reset(launcher);
}

void launcher_free(struct launcher *launcher)
{
    launcher_reset(launcher);
    json_decref(launcher->runtime);
    json_decref(launcher->extra);
    free(launcher);
}
