#include "builder/local/chamber.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/poller.h"
#include "base/process.h"
#include "base/text.h"
#include "base/timer.h"
#include "sandbox/cgroup.h"
#include "sandbox/channel.h"
#include "sandbox/launcher.h"
#include "sandbox/network.h"
#include "sandbox/root.h"

enum {
    MOST_PROCESSES = 2048,
    READ_SIZE = 16 * 1024,
    LARGEST_PIPE = 1024 * 1024,
    END_TIMEOUT_MS = 2000,   /* for the agent to end everything */
    KILL_TIMEOUT_MS = 30000, /* for the kernel to */
};

struct chamber {
    const struct workspace *workspace;
    const struct runner *runner;
    const struct step_order *order;
    const char *cgroup;
    const struct chamber_events *events;
    void *arg;

    enum { BOOTING, CONNECTING, RUNNING, ENDING, KILLED } state;
    bool is_ready;
    char *failure;
    struct timer *deadline;

    struct launcher *launcher;
    struct channel *control;
    struct network *network;
    int pidfd, output;
    struct poller *pidfd_poller, *output_poller;
};

/* Ending */

/* Asks the agent to end everything. failure is NULL for success. The first call counts. */
static void end(struct chamber *chamber, const char *failure)
{
    if (chamber->state >= ENDING)
        return;
    chamber->state = ENDING;
    replace_string(&chamber->failure, failure);
    network_free(take_ptr(&chamber->network));
    if (chamber->control)
        shutdown(channel_socket(chamber->control), SHUT_WR);
    timer_start(chamber->deadline, chamber->control || chamber->pidfd >= 0 ? END_TIMEOUT_MS : 0);
}

void chamber_stop(struct chamber *chamber, const char *reason)
{
    end(chamber, reason);
    if (!chamber->failure)
        chamber->failure = xstrdup(reason);
}

static ssize_t read_output(struct chamber *chamber)
{
    char bytes[READ_SIZE];
    ssize_t got = read(chamber->output, bytes, sizeof bytes);
    if (got < 0)
        return -errno;
    chamber->events->on_output((struct slice){bytes, (size_t)got}, chamber->arg);
    return got;
}

static void finish(struct chamber *chamber)
{
    for (int reads = 0; reads < LARGEST_PIPE / READ_SIZE && read_output(chamber) > 0; reads++)
        continue;

    AUTO_FREE struct chamber *gone = chamber;
    AUTO_FREE char *failure = chamber->failure;
    poller_free(chamber->pidfd_poller);
    poller_free(chamber->output_poller);
    close_fd(&chamber->pidfd);
    close_fd(&chamber->output);
    channel_free(chamber->control);
    launcher_free(chamber->launcher);
    timer_free(chamber->deadline);
    gone->events->on_end(failure, gone->arg);
}

static void on_deadline(void *arg)
{
    struct chamber *chamber = arg;
    if (chamber->pidfd >= 0 && chamber->state == ENDING) {
        process_kill(chamber->pidfd);
        chamber->state = KILLED;
        timer_start(chamber->deadline, KILL_TIMEOUT_MS);
        return;
    }
    chamber_stop(chamber, "its processes do not end");
    finish(chamber);
}

static void on_agent_ended(int events, void *arg)
{
    (void)events;
    finish(arg);
}

static bool ran_out_of_memory(const struct chamber *chamber)
{
    return cgroup_ran_out_of_memory(&chamber->runner->cgroups, chamber->cgroup);
}

static void end_for_memory(struct chamber *chamber)
{
    AUTO_FREE char *reason = step_blame_memory(chamber->order);
    end(chamber, reason);
}

/* All that the agent had to say has been heard, so its end can be waited for now. */
static void on_control_closed(void *arg)
{
    struct chamber *chamber = arg;
    channel_free(take_ptr(&chamber->control));
    if (ran_out_of_memory(chamber))
        end_for_memory(chamber);
    end(chamber, "its sandbox ended unexpectedly");

    if (chamber->pidfd < 0)
        timer_start(chamber->deadline, 0);
    else
        chamber->pidfd_poller = poller_new(chamber->runner->role->loop, chamber->pidfd, UV_READABLE,
                                           on_agent_ended, chamber);
}

static void on_exited(struct chamber *chamber, const json_t *message)
{
    int status = (int)json_int_at(message, "status", -1);
    AUTO_FREE char *ending = xasprintf("its command %s", process_describe_ending(status).text);
    if (status != 0 && (json_bool_at(message, "outOfMemory", false) || ran_out_of_memory(chamber)))
        end_for_memory(chamber);
    else
        end(chamber, status == 0 ? NULL : ending);
}

/* Running */

static void on_readable(int events, void *arg)
{
    (void)events;
    struct chamber *chamber = arg;
    ssize_t got = read_output(chamber);
    if (got <= 0 && got != -EAGAIN)
        poller_set(chamber->output_poller, 0);
}

static int graft(const struct chamber *chamber, struct error *err)
{
    const json_t *grafts = chamber->workspace->grafts;
    int r = 0;
    for (size_t i = 0; r == 0 && i < json_array_size(grafts); i++) {
        const json_t *one = json_array_get(grafts, i);
        struct root_graft graft = {json_text_at(one, "source", ""), json_text_at(one, "target", ""),
                                   json_bool_at(one, "writable", false)};
        r = root_graft(chamber->pidfd, &graft, 1, err);
    }
    return r;
}

static json_t *run_message(const struct chamber *chamber)
{
    const struct step_order *order = chamber->order;
    json_t *variables = workspace_variables(chamber->workspace, order);
    AUTO_FREE char *root = workspace_root(chamber->workspace);

    json_t *message =
        json_pack("{ss sO so so sO}", "type", "run", "command", order->command, "env", variables,
                  "folder", json_text(slice_of(root)), "files", order->secret_files);
    /* Processes are counted for each user namespace, so outside one all the user's would count. */
    int processes = chamber->runner->role->settings.isolated ? MOST_PROCESSES : 0;
    if (chamber->runner->cgroups.version == CGROUP_NONE)
        json_object_set_new(
            message, "rlimits",
            json_pack("{sI si}", "memory", (json_int_t)order->memory, "processes", processes));
    return message;
}

static int run(struct chamber *chamber, struct error *err)
{
    int r = chamber->runner->role->settings.isolated ? graft(chamber, err) : 0;
    if (r < 0)
        return r;

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, -errno, "make a pipe");
    chamber->output = ends[0];
    chamber->output_poller =
        poller_new(chamber->runner->role->loop, ends[0], UV_READABLE, on_readable, chamber);

    /* Only its owner can open it again, as /dev/stderr. */
    AUTO_CLOSE int theirs = ends[1];
    uid_t owner = chamber->workspace->owner;
    if (owner && fchown(theirs, owner, owner) < 0)
        return error_set(err, -errno, "hand over a pipe");
    channel_send(chamber->control, run_message(chamber), &theirs, 1);
    return 0;
}

static void on_connected(void *arg)
{
    struct chamber *chamber = arg;
    struct error err;
    chamber->state = RUNNING;
    if (run(chamber, &err) < 0)
        end(chamber, err.message);
}

static void on_disconnected(const char *reason, void *arg)
{
    end(arg, reason);
}

static void connect_if_booted(struct chamber *chamber)
{
    static const struct network_events events = {on_connected, on_disconnected};
    if (chamber->state != BOOTING || !chamber->is_ready || chamber->pidfd < 0)
        return;

    const char *mode = chamber->order->network;
    chamber->state = CONNECTING;
    if (network_has_uplink(mode))
        chamber->network =
            network_start(chamber->runner->role->loop, mode, chamber->pidfd, &events, chamber);
    else
        on_connected(chamber);
}

static void on_packet(struct packet *packet, void *arg)
{
    struct chamber *chamber = arg;
    const char *type = json_text_at(packet->message, "type", "");
    if (packet->is_cut && chamber->pidfd < 0)
        end(chamber, "take hold of its sandbox: Too many open files");
    else if (text_equal(type, "launched") && chamber->pidfd < 0)
        chamber->pidfd = packet_take_fd(packet, 0);
    else if (text_equal(type, "ready"))
        chamber->is_ready = true;
    else if (text_equal(type, "exited") && chamber->state == RUNNING)
        on_exited(chamber, packet->message);
    else if (text_equal(type, "failed"))
        end(chamber, json_text_at(packet->message, "message", "its sandbox failed"));
    connect_if_booted(chamber);
}

/* Starting */

/* Returns how many descriptors it has put in fds. */
static int open_cgroup(const struct chamber *chamber, int *fds, struct error *err)
{
    const struct cgroup_tree *cgroups = &chamber->runner->cgroups;
    struct cgroup_limits limits = {.memory = chamber->order->memory, .processes = MOST_PROCESSES};
    int r = cgroup_create(cgroups, chamber->cgroup, err);
    if (r == 0)
        r = cgroup_limit(cgroups, chamber->cgroup, &(struct cgroup_limits){0}, &limits, err);
    return r < 0 ? r : cgroup_open_entry(cgroups, chamber->cgroup, CGROUP_BY_CLONE, fds, err);
}

static int launch(struct chamber *chamber, struct error *err)
{
    static const struct channel_events events = {on_packet, on_control_closed};
    const struct role *role = chamber->runner->role;

    AUTO_CLOSE int control = -1;
    AUTO_CLOSE int agent_control = -1;
    int r = network_check(chamber->order->network, role->settings.isolated, err);
    if (r == 0)
        r = packet_pair(&control, &agent_control, err);
    if (r < 0)
        return r;
    AUTO_CLOSE int no_log = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (no_log < 0)
        return error_set(err, -errno, "open /dev/null");
    int fds[PACKET_MAX_FDS] = {agent_control, no_log};
    int cgroup_fds = open_cgroup(chamber, fds + 2, err);
    if (cgroup_fds < 0)
        return cgroup_fds;

    AUTO_FREE char *scratch = workspace_path(chamber->workspace, "scratch");
    struct launch request = {
        .network = chamber->order->network,
        .uid = chamber->workspace->owner,
        .scratch = scratch,
        .fds = fds,
        .fd_count = 2 + (size_t)cgroup_fds,
    };
    r = launcher_launch(chamber->launcher, &request, err);
    if (r == 0)
        chamber->control = channel_new(role->loop, take_fd(&control), &events, chamber);
    while (cgroup_fds > 0)
        close(fds[2 + --cgroup_fds]);
    return r;
}

static json_t *launcher_setup(const struct workspace *workspace, const struct step_order *order)
{
    json_t *setup = json_deep_copy(json_at(order->toolchain, "setup"));
    json_object_set_new(setup, "builds", json_true());
    json_array_extend(json_at(setup, "paths"), workspace->shown);
    return setup;
}

struct chamber *chamber_start(const struct workspace *workspace, const struct step_order *order,
                              const char *cgroup, const struct chamber_events *events, void *arg)
{
    const struct role *role = workspace->runner->role;
    struct chamber *chamber = xmalloc(sizeof *chamber);
    *chamber = (struct chamber){
        .workspace = workspace,
        .runner = workspace->runner,
        .order = order,
        .cgroup = cgroup,
        .events = events,
        .arg = arg,
        .deadline = timer_new(role->loop, on_deadline, chamber),
        .launcher = launcher_new(role, order->runtime, launcher_setup(workspace, order)),
        .pidfd = -1,
        .output = -1,
    };
    struct error err;
    if (launch(chamber, &err) < 0)
        end(chamber, err.message);
    return chamber;
}
