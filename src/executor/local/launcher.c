#include "executor/local/launcher.h"

#include <sys/stat.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/process.h"
#include "executor/local/container.h"

struct launcher {
    struct driver *driver;
    json_t *runtime;
    char *network;
    struct channel *channel; /* NULL while there is no process */
    int64_t resolver_stamp;
};

struct launcher *launcher_new(struct driver *driver, json_t *runtime, const char *network)
{
    struct launcher *launcher = xmalloc(sizeof *launcher);
    *launcher = (struct launcher){driver, json_incref(runtime), xstrdup(network)};
    return launcher;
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

static json_t *hidden_folders(const struct driver *driver)
{
    json_t *hidden = json_pack("[o]", json_text(slice_of(driver->setup.role->data_dir)));
    const char *home = getenv("HOME");
    AUTO_FREE char *real_home = home ? realpath(home, NULL) : NULL;

    /* Some system accounts are at home in /, /bin or /usr/sbin. */
    if (real_home && !fs_path_within("/usr/sbin", real_home) &&
        !fs_path_within("/usr/bin", real_home))
        json_array_append_new(hidden, json_text(slice_of(real_home)));
    return hidden;
}

static json_t *setup_message(const struct launcher *launcher)
{
    const struct driver *driver = launcher->driver;
    const json_t *run = json_at(launcher->runtime, "spec.run");

    json_t *setup = json_pack("{ss sO sb sb}", "type", "setup", "keys", driver->keys, "isolated",
                              driver->isolated, "cgroupV2", driver->cgroups.version == CGROUP_V2);
    json_object_set(setup, "command", json_at(run, "command"));
    json_object_set(setup, "env", json_at(run, "env"));
    json_object_set_new(setup, "tmpSize", json_integer(driver->setup.role->settings.tmp_size));
    json_object_set_new(setup, "staging", json_string(DATA_PRIVATE));
    json_object_set_new(setup, "hidden", hidden_folders(driver));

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

static int spawn(struct launcher *launcher, struct error *err)
{
    static const struct channel_events events = {on_packet, on_close};

    const json_t *run = json_at(launcher->runtime, "spec.run");
    const json_t *locate = json_at(run, "locate");
    AUTO_FREE const char **argv = xcalloc(json_array_size(locate) + 4, sizeof *argv);
    argv[0] = "kaon-agent";
    argv[1] = "locate";
    argv[2] = json_text_at(json_array_get(json_at(run, "command"), 0), "", "");
    for (size_t i = 0; i < json_array_size(locate); i++)
        argv[3 + i] = json_string_value(json_array_get(locate, i));

    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    int r = packet_pair(&ours, &theirs, err);
    if (r < 0)
        return r;

    pid_t pid;
    AUTO_FREE char *program = installation_path("kaon-agent");
    const int fds[] = {-1, -1, -1, theirs};
    struct process_spec spec = {program, (char *const *)argv, environ, fds, ARRAY_LEN(fds)};
    r = process_spawn(&spec, &pid, err);
    if (r < 0)
        return r;

    launcher->channel = channel_new(launcher->driver->loop, take_fd(&ours), &events, launcher);
    channel_send(launcher->channel, setup_message(launcher), NULL, 0);
    return 0;
}

int launcher_launch(struct launcher *launcher, const struct container *container, const int *fds,
                    size_t fd_count, struct error *err)
{
    int64_t stamp = resolver_stamp();
    if (stamp != launcher->resolver_stamp)
        launcher_reset(launcher);
    launcher->resolver_stamp = stamp;

    int r = launcher->channel ? 0 : spawn(launcher, err);
    if (r < 0)
        return r;

    json_t *request = json_pack("{ss ss sI sb}", "type", "launch", "network", launcher->network,
                                "uid", (json_int_t)container->uid, "pool", container->pool != NULL);
    if (!launcher->driver->isolated) {
        AUTO_FREE char *id = container_instance_id(container, 0);
        AUTO_FREE char *scratch = janitor_scratch_path(id);
        json_object_set_new(request, "scratch",
                            json_sprintf("%s/%s", launcher->driver->setup.role->data_dir, scratch));
    }
    channel_send(launcher->channel, request, fds, fd_count);
    return 0;
}

void launcher_reset(struct launcher *launcher)
{
    channel_free(take_ptr(&launcher->channel));
}

void launcher_free(struct launcher *launcher)
{
    launcher_reset(launcher);
    json_decref(launcher->runtime);
    free(launcher->network);
    free(launcher);
}
