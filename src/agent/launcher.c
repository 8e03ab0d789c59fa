#include "agent/launcher.h"

#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>

#include "agent/agent.h"
#include "base/fs.h"
#include "base/text.h"
#include "sandbox/confine.h"
#include "sandbox/filter.h"
#include "sandbox/packet.h"
#include "sandbox/root.h"

enum { EXECUTOR_FD = 3 };

/* The descriptors of a launch message. A build has no listener. Those of the cgroup follow. */
enum { LAUNCH_CONTROL, LAUNCH_LOG, LAUNCH_LISTENER };

struct launcher {
    const json_t *setup;
    bool isolated, builds;
    struct root_plan root;
    json_t *command;
    struct buffer seal;
};

static size_t first_cgroup_fd(const struct launcher *launcher)
{
    return launcher->builds ? LAUNCH_LISTENER : LAUNCH_LISTENER + 1;
}

/* Without isolation a plain folder stands in for the private mounts. */
static int open_scratch(const struct launcher *launcher, const char *scratch,
                        struct agent_setup *setup, struct error *err)
{
    int r = fs_make_folders(AT_FDCWD, setup->places.tmp, 0700, err);
    if (r == 0)
        r = root_place_files(&launcher->root, scratch, err);
    if (r < 0)
        return r;
    setup->private_folder = open(scratch, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return setup->private_folder < 0 ? error_set(err, -errno, "open %s", scratch) : 0;
}

static struct command_places find_places(const struct launcher *launcher, const char *scratch)
{
    const char *ours = scratch ? scratch : ROOT_KAON;
    const char *installed = scratch ? launcher->root.runtime : NULL;
    return (struct command_places){
        .interpreter = launcher->root.interpreter,
        .runtime = installed ? installed : xasprintf("%s/runtime", ours),
        .tools = launcher->builds ? xasprintf("%s/tools", ours) : NULL,
        .tmp = scratch ? xasprintf("%s/tmp", scratch) : "/tmp",
        .files = scratch ? xstrdup(scratch) : NULL,
    };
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
        .listener = launcher->builds ? -1 : packet_take_fd(request, LAUNCH_LISTENER),
        .keys = json_at(launcher->setup, "keys"),
        .is_for_pool = json_bool_at(request->message, "pool", false),
        .is_for_build = launcher->builds,
        .places = find_places(launcher, scratch),
        .command = launcher->command,
        .env = json_at(launcher->setup, "env"),
    };

    struct error err;
    int r = confine_self(confinement, &setup.private_folder, &err);
    if (r == 0 && scratch)
        r = open_scratch(launcher, scratch, &setup, &err);
    packet_release(request);
    if (r == 0)
        r = agent_run(&setup, &err);
    if (r < 0)
        agent_report_failure(setup.control, err.message);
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
        .cgroup_fds = request->fds + first_cgroup_fd(launcher),
        .cgroup_fd_count = request->fd_count - first_cgroup_fd(launcher),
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
        if (request.fd_count < (launcher ? first_cgroup_fd(launcher) : 1))
            continue;

        struct error err;
        if (!launcher)
            agent_report_failure(request.fds[LAUNCH_CONTROL], refusal);
        else if (launch(launcher, &request, &err) < 0)
            agent_report_failure(request.fds[LAUNCH_CONTROL], err.message);
    }
}

/* All of this is inherited by every sandbox. */
static void prepare_process(void)
{
    close_range(EXECUTOR_FD + 1, ~0U, 0);
    prctl(PR_SET_NAME, "kaon-agent");
    signal(SIGCHLD, SIG_IGN); /* Agents are watched through their pidfds, and reap themselves. */
    agent_prepare_process();

    /* If the machine runs out of memory, functions should go before the platform. */
    struct error ignored;
    fs_write_control(AT_FDCWD, "/proc/self/oom_score_adj", "500", &ignored);
}

static struct root_plan plan_root(const json_t *setup, const char *interpreter)
{
    return (struct root_plan){
        .staging = json_text_at(setup, "staging", ""),
        .interpreter = *interpreter ? interpreter : NULL,
        .runtime = json_text_at(setup, "runtimeFolder", NULL),
        .call_socket = json_text_at(setup, "callSocket", NULL),
        .scripts = json_at(setup, "scripts"),
        .programs = json_at(setup, "programs"),
        .paths = json_at(setup, "paths"),
        .hidden = json_at(setup, "hidden"),
        .links = json_at(setup, "links"),
    };
}

static int prepare_isolation(struct launcher *launcher, struct error *err)
{
    int r = root_build(&launcher->root, err);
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

    struct launcher launcher = {
        .setup = setup.message,
        .isolated = json_bool_at(setup.message, "isolated", true),
        .builds = json_bool_at(setup.message, "builds", false),
        .root = plan_root(setup.message, interpreter),
        .command = json_at(setup.message, "command"),
    };
    if (*interpreter)
        json_array_set_new(launcher.command, 0, json_string("{interpreter}"));

    struct error err;
    if (launcher.isolated && prepare_isolation(&launcher, &err) < 0)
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
