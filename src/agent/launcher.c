#include "agent/launcher.h"

#include <libgen.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "agent/agent.h"
#include "base/fs.h"
#include "base/text.h"
#include "sandbox/confine.h"
#include "sandbox/filter.h"
#include "sandbox/packet.h"
#include "sandbox/root.h"

enum { EXECUTOR_FD = 3, MOST_OPEN_FILES = 16384 };

/* The descriptors of a launch message. Those of the cgroup follow. */
enum { LAUNCH_CONTROL, LAUNCH_LOG, LAUNCH_LISTENER, LAUNCH_CGROUP };

struct launcher {
    const json_t *setup;
    bool isolated;
    const char *interpreter;
    const char *runtime_folder; /* as the sandbox sees it */
    struct buffer seal;
};

static void report_failure(int control, const char *reason)
{
    AUTO_JSON json_t *message =
        json_pack("{ss so}", "type", "failed", "message", json_text(slice_of(reason)));
    packet_send(control, message, NULL, 0);
}

static char *expand_argument(const struct launcher *launcher, const char *argument)
{
    static const char placeholder[] = "{runtime}";
    const char *found = strstr(argument, placeholder);
    if (!found)
        return xstrdup(argument);
    return xasprintf("%.*s%s%s", (int)(found - argument), argument, launcher->runtime_folder,
                     found + strlen(placeholder));
}

static char **build_argv(const struct launcher *launcher)
{
    const json_t *command = json_at(launcher->setup, "command");
    char **argv = xcalloc(json_array_size(command) + 2, sizeof *argv);
    argv[0] = xstrdup(launcher->interpreter);
    for (size_t i = 1; i < json_array_size(command); i++)
        argv[i] = expand_argument(launcher, json_string_value(json_array_get(command, i)));
    return argv;
}

static char **build_env(const struct launcher *launcher, const char *tmp, const char *files)
{
    AUTO_FREE char *copy = xstrdup(launcher->interpreter);
    AUTO_FREE char *path = xasprintf("%s:/usr/local/bin:/usr/bin:/bin", dirname(copy));
    AUTO_JSON json_t *variables =
        json_pack("{ss ss ss ss ss ss*}", "PATH", path, "HOME", tmp, "TMPDIR", tmp, "LANG",
                  "C.UTF-8", "KAON_CONTRACT", "1", "KAON_FILES", files);
    json_object_update(variables, json_at(launcher->setup, "env"));

    char **env = xcalloc(json_object_size(variables) + 1, sizeof *env);
    char **next = env;
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value)
        *next++ = xasprintf("%s=%s", name, json_string_value(value));
    return env;
}

/* Without isolation a plain folder stands in for the private mounts. */
static int open_scratch(const char *scratch, const char *tmp, int *ret, struct error *err)
{
    int r = fs_make_folders(AT_FDCWD, tmp, 0700, err);
    if (r < 0)
        return r;
    *ret = open(scratch, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *ret < 0 ? error_set(err, -errno, "open %s", scratch) : 0;
}

/* What this allocates lasts as long as the agent does. */
static _Noreturn void become_agent(const struct launcher *launcher,
                                   const struct confinement *confinement, struct packet *request)
{
    close(EXECUTOR_FD);
    const char *scratch = launcher->isolated ? NULL : json_text_at(request->message, "scratch", "");
    struct agent_setup setup = {
        .control = packet_take_fd(request, LAUNCH_CONTROL),
        .log = packet_take_fd(request, LAUNCH_LOG),
        .listener = packet_take_fd(request, LAUNCH_LISTENER),
        .keys = json_at(launcher->setup, "keys"),
        .tmp = scratch ? xasprintf("%s/tmp", scratch) : "/tmp",
        .is_for_pool = json_bool_at(request->message, "pool", false),
        .argv = build_argv(launcher),
    };
    setup.env = build_env(launcher, setup.tmp, scratch);

    struct error err;
    int r = confine_self(confinement, &setup.private_folder, &err);
    if (r == 0 && scratch)
        r = open_scratch(scratch, setup.tmp, &setup.private_folder, &err);
    packet_release(request);
    if (r == 0)
        r = agent_run(&setup, &err);
    if (r < 0)
        report_failure(setup.control, err.message);
    _exit(r < 0);
}

static int launch(const struct launcher *launcher, struct packet *request, struct error *err)
{
    const json_t *message = request->message;
    struct confinement confinement = {
        .isolated = launcher->isolated,
        .own_network = !text_equal(json_text_at(message, "network", NULL), "host"),
        .uid = (uid_t)json_int_at(message, "uid", 0),
        .tmp_size = json_int_at(launcher->setup, "tmpSize", 0),
        .seal = &launcher->seal,
        .cgroup_fds = request->fds + LAUNCH_CGROUP,
        .cgroup_fd_count = request->fd_count - LAUNCH_CGROUP,
        .cgroup_v2 = json_bool_at(launcher->setup, "cgroupV2", false),
    };

    AUTO_CLOSE int pidfd = -1;
    pid_t pid = confine_fork(&confinement, &pidfd, err);
    if (pid < 0)
        return pid;
    if (pid == 0)
        become_agent(launcher, &confinement, request);

    AUTO_JSON json_t *launched = json_pack("{ss}", "type", "launched");
    packet_send(request->fds[LAUNCH_CONTROL], launched, &pidfd, 1);
    return 0;
}

/* launcher is NULL if every request is to fail with refusal. */
static int serve(const struct launcher *launcher, const char *refusal)
{
    for (;;) {
        AUTO_PACKET struct packet request = {0};
        if (packet_receive(EXECUTOR_FD, MIB, &request) < 0)
            return 0;
        if (request.fd_count < LAUNCH_CGROUP)
            continue;

        struct error err;
        if (!launcher)
            report_failure(request.fds[LAUNCH_CONTROL], refusal);
        else if (launch(launcher, &request, &err) < 0)
            report_failure(request.fds[LAUNCH_CONTROL], err.message);
    }
}

/* All of this is inherited by every sandbox. */
static void prepare_process(void)
{
    close_range(EXECUTOR_FD + 1, ~0U, 0);
    prctl(PR_SET_NAME, "kaon-agent");
    signal(SIGCHLD, SIG_IGN); /* Agents are watched through their pidfds, and reap themselves. */
    signal(SIGPIPE, SIG_IGN);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max = MIN(files.rlim_max, (rlim_t)MOST_OPEN_FILES);
        setrlimit(RLIMIT_NOFILE, &files);
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    /* If the machine runs out of memory, functions should go before the platform. */
    struct error ignored;
    fs_write_control(AT_FDCWD, "/proc/self/oom_score_adj", "500", &ignored);
}

static int prepare_isolation(struct launcher *launcher, struct error *err)
{
    struct root_plan plan = {
        .staging = json_text_at(launcher->setup, "staging", ""),
        .interpreter = launcher->interpreter,
        .runtime = json_text_at(launcher->setup, "runtimeFolder", NULL),
        .hidden = json_at(launcher->setup, "hidden"),
    };
    int r = root_build(&plan, err);
    if (r == 0)
        r = filter_install(&launcher->seal, err);
    return r < 0 ? error_wrap(err, r, "prepare for sandboxes") : 0;
}

int launcher_run(const char *interpreter)
{
    prepare_process();
    AUTO_PACKET struct packet setup = {0};
    if (packet_receive(EXECUTOR_FD, MIB, &setup) < 0)
        return 0;

    bool isolated = json_bool_at(setup.message, "isolated", true);
    struct launcher launcher = {
        .setup = setup.message,
        .isolated = isolated,
        .interpreter = interpreter,
        .runtime_folder =
            isolated ? ROOT_RUNTIME : json_text_at(setup.message, "runtimeFolder", ""),
    };
    struct error err;
    if (isolated && prepare_isolation(&launcher, &err) < 0)
        return launcher_refuse(err.message);

    malloc_trim(0); /* The less there is to copy, the quicker each fork. */
    int status = serve(&launcher, NULL);
    buffer_release(&launcher.seal);
    return status;
}

int launcher_refuse(const char *reason)
{
    return serve(NULL, reason);
}
