#include "agent/agent.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "agent/drain.h"
#include "agent/measure.h"
#include "agent/runtime_link.h"
#include "agent/specialize.h"
#include "base/process.h"
#include "base/text.h"
#include "sandbox/packet.h"

enum {
    LARGEST_REQUEST = 256 * 1024 * 1024,
    LONGEST_MESSAGE = 8 * 1024,
    FORK_FAILED = -1,
    MOST_OPEN_FILES = 16384,
};

/* Instance 0 is the runtime's first process. The others are forked from it. */
struct instance {
    struct list_node node;
    int64_t number;
    pid_t pid; /* 0 until it has said that it started */
    bool doomed;
    bool hit_rlimit;
};

struct agent {
    const struct agent_setup *setup;
    struct drain drain;
    int child_signals;
    struct runtime_link runtime;
    struct list instances;
    int64_t last_number;
    int64_t memory_rlimit; /* 0 where a cgroup limits memory */
    enum { BOOTING, GENERIC, LOADING, LOADED } stage;
    bool is_frozen;
    bool is_done;
};

/* Takes message, and fd unless it is -1. Blocks only if the executor has let hundreds pile up. */
static void tell_executor(struct agent *agent, json_t *message, int fd)
{
    packet_send(agent->setup->control, message, &fd, fd >= 0);
    json_decref(message);
    close_fd(&fd);
}

static int tell_runtime(struct agent *agent, json_t *message, const int *fds, size_t fd_count)
{
    if (runtime_link_send(&agent->runtime, message, fds, fd_count) == 0)
        return 0;
    /* It is stuck or gone. Its end is reported when it is reaped. */
    kill(LIST_FIRST(&agent->instances, struct instance, node)->pid, SIGKILL);
    return -EPIPE;
}

static struct instance *add_instance(struct agent *agent, int64_t number, pid_t pid)
{
    struct instance *instance = xmalloc(sizeof *instance);
    *instance = (struct instance){.number = number, .pid = pid};
    list_append(&agent->instances, &instance->node);
    agent->last_number = number;
    return instance;
}

static struct instance *find_instance(struct agent *agent, int64_t number)
{
    LIST_FOR_EACH(instance, &agent->instances, struct instance, node)
        if (instance->number == number)
            return instance;
    return NULL;
}

/* Each instance leads a process group. */
static void signal_instance(const struct instance *instance, int signal)
{
    if (instance->pid > 1) {
        kill(-instance->pid, signal);
        kill(instance->pid, signal);
    }
}

static void signal_everything(struct agent *agent, int signal)
{
    /* Only in a PID namespace of our own does -1 mean the sandbox and not the whole machine. */
    if (getpid() == 1) {
        kill(-1, signal);
        return;
    }
    LIST_FOR_EACH(instance, &agent->instances, struct instance, node)
        signal_instance(instance, signal);
}

static void set_frozen(struct agent *agent, bool frozen)
{
    if (frozen != agent->is_frozen)
        signal_everything(agent, frozen ? SIGSTOP : SIGCONT);
    agent->is_frozen = frozen;
}

static void freeze(struct agent *agent)
{
    set_frozen(agent, true);
    tell_executor(agent, json_pack("{ss}", "type", "frozen"), -1);
}

static void announce(struct agent *agent, const char *type, const struct instance *instance)
{
    json_t *message = json_pack("{ss sI}", "type", type, "instance", (json_int_t)instance->number);
    tell_executor(agent, message, process_open(instance->pid));
}

static void end_instance(struct agent *agent, struct instance *instance, int64_t status)
{
    /* Whatever it started goes with it. */
    if (instance->pid > 1)
        kill(-instance->pid, SIGKILL);
    json_t *exited =
        json_pack("{ss sI sI sb}", "type", "exited", "instance", (json_int_t)instance->number,
                  "status", (json_int_t)status, "outOfMemory", instance->hit_rlimit);
    tell_executor(agent, exited, -1);
    agent->is_done |= instance->number == 0;
    list_remove(&instance->node);
    free(instance);
}

static void fail_load(struct agent *agent, const char *reason)
{
    agent_report_failure(agent->setup->control, reason);
    agent->is_done = true;
}

static int start_first(struct agent *agent, const struct command *command, struct error *err)
{
    pid_t pid;
    int r = command_start(command, &agent->setup->places, &pid, err);
    if (r == 0)
        add_instance(agent, 0, pid);
    return r;
}

static int start_runtime(struct agent *agent, struct command command, struct error *err)
{
    AUTO_CLOSE int theirs = -1;
    int r = runtime_link_open(&agent->runtime, &theirs, err);
    if (r < 0)
        return r;
    AUTO_CLOSE int listener = agent->setup->listener;

    int fds[] = {-1, -1, -1, theirs, listener};
    r = drain_add_instance(&agent->drain, 0, fds + 1, err);
    if (r < 0)
        return r;

    command.words = agent->setup->command;
    command.fds = fds;
    command.fd_count = ARRAY_LEN(fds);
    r = start_first(agent, &command, err);
    close(fds[1]);
    close(fds[2]);
    return r;
}

/* For a command that is part of the code, and so could not wait in the pool. */
static int start_runtime_late(struct agent *agent, const json_t *load, struct error *err)
{
    AUTO_JSON json_t *variables = json_object();
    json_object_update(variables, (json_t *)agent->setup->env);
    json_object_update(variables, json_at(load, "env"));
    AUTO_FREE char *memory = xasprintf("%" PRId64, json_int_at(load, "function.memory", 0));
    AUTO_FREE char *cpus = xasprintf("%" PRId64, json_int_at(load, "function.cpus", 1));

    struct command command = {
        .folder = json_text_at(load, "root", ""),
        .variables = variables,
        .memory = memory,
        .cpus = cpus,
    };
    int r = start_runtime(agent, command, err);
    if (r == 0)
        announce(agent, "started", find_instance(agent, 0));
    return r;
}

/* Limits are inherited, so a process that has yet to start gets them through the agent's own. */
static pid_t process_to_limit(struct agent *agent)
{
    const struct instance *first = find_instance(agent, 0);
    return first ? first->pid : getpid();
}

static int specialize(struct agent *agent, const struct packet *packet, struct error *err)
{
    const json_t *request = packet->message;
    if (agent->stage != GENERIC || agent->setup->is_for_build)
        return error_say(err, -EINVAL,
                         "the container is not generic: it serves one revision in its life");

    AUTO_JSON json_t *load = NULL;
    int r = specialize_prepare(agent->setup, process_to_limit(agent), request, &load, err);
    if (r == 0 && !find_instance(agent, 0))
        r = start_runtime_late(agent, load, err);
    if (r < 0)
        return r;

    agent->stage = LOADING;
    tell_runtime(agent, take_ptr(&load), NULL, 0);
    return 0;
}

/* The packet carries the pipe for all of its output. */
static int run_step(struct agent *agent, const struct packet *packet, struct error *err)
{
    const json_t *request = packet->message;
    if (agent->stage != GENERIC || !agent->setup->is_for_build || packet->fd_count != 1)
        return error_say(err, -EINVAL, "only a build's sandbox runs a command, and only one");
    int r = specialize_furnish(agent->setup, process_to_limit(agent), request, err);
    if (r < 0)
        return r;

    agent->stage = LOADED;
    const int fds[] = {-1, packet->fds[0], packet->fds[0]};
    struct command command = {
        .words = json_at(request, "command"),
        .folder = json_text_at(request, "folder", NULL),
        .variables = json_at(request, "env"),
        .fds = fds,
        .fd_count = ARRAY_LEN(fds),
    };
    return start_first(agent, &command, err);
}

static void take_order(struct agent *agent, const struct packet *request,
                       int (*carry_out)(struct agent *, const struct packet *, struct error *))
{
    struct error err;
    agent->memory_rlimit = json_int_at(request->message, "rlimits.memory", 0);
    if (carry_out(agent, request, &err) < 0)
        fail_load(agent, err.message);
}

/* The request carries a listener, then the cgroup's files. The outputs go between them. */
static void fork_instance(struct agent *agent, const struct packet *request)
{
    int64_t number = json_int_at(request->message, "instance", 0);
    if (number <= agent->last_number || request->fd_count < 1 ||
        request->fd_count > PACKET_MAX_FDS - 2)
        return;
    struct instance *instance = add_instance(agent, number, 0);
    set_frozen(agent, false);

    int fds[PACKET_MAX_FDS] = {request->fds[0], -1, -1};
    memcpy(fds + 3, request->fds + 1, (request->fd_count - 1) * sizeof(int));
    struct error err;
    int r = drain_add_instance(&agent->drain, number, fds + 1, &err);
    if (r == 0)
        r = tell_runtime(agent,
                         json_pack("{ss sI}", "type", "fork", "instance", (json_int_t)number), fds,
                         request->fd_count + 2);
    close_fd(&fds[1]);
    close_fd(&fds[2]);
    if (r < 0)
        end_instance(agent, instance, FORK_FAILED);
}

static void stop_instance(struct instance *instance)
{
    if (!instance)
        return;
    instance->doomed = true;
    signal_instance(instance, SIGKILL);
}

static void report(struct agent *agent)
{
    LIST_FOR_EACH(instance, &agent->instances, struct instance, node)
        announce(agent, "running", instance);
    tell_executor(agent,
                  json_pack("{ss sI sb}", "type", "reported", "last",
                            (json_int_t)agent->last_number, "frozen", agent->is_frozen),
                  -1);
}

static bool leads_instance(pid_t process, void *arg)
{
    struct agent *agent = arg;
    LIST_FOR_EACH(instance, &agent->instances, struct instance, node)
        if (instance->pid == process)
            return true;
    return false;
}

static void measure(struct agent *agent)
{
    json_t *instances = json_array();
    LIST_FOR_EACH(instance, &agent->instances, struct instance, node) {
        json_t *usage = measure_family(instance->pid, leads_instance, agent);
        json_object_set_new(usage, "instance", json_integer(instance->number));
        json_array_append_new(instances, usage);
    }
    tell_executor(agent, json_pack("{ss so}", "type", "usage", "instances", instances), -1);
}

static void hear_executor(struct agent *agent)
{
    AUTO_PACKET struct packet packet = {0};
    if (packet_receive(agent->setup->control, LARGEST_REQUEST, &packet) < 0) {
        agent->is_done = true;
        return;
    }
    const char *type = json_text_at(packet.message, "type", "");
    if (text_equal(type, "specialize"))
        take_order(agent, &packet, specialize);
    else if (text_equal(type, "run"))
        take_order(agent, &packet, run_step);
    else if (text_equal(type, "fork"))
        fork_instance(agent, &packet);
    else if (text_equal(type, "stop"))
        stop_instance(find_instance(agent, json_int_at(packet.message, "instance", -1)));
    else if (text_equal(type, "freeze"))
        freeze(agent);
    else if (text_equal(type, "thaw"))
        set_frozen(agent, false);
    else if (text_equal(type, "report"))
        report(agent);
    else if (text_equal(type, "measure"))
        measure(agent);
}

static void on_loaded(struct agent *agent, const json_t *message)
{
    agent->stage = LOADED;
    json_t *loaded = json_pack("{ss}", "type", "loaded");
    const char *reason = json_text_at(message, "unforkable", NULL);
    if (reason)
        json_object_set_new(loaded, "unforkable",
                            json_text((struct slice){reason, strnlen(reason, KIB)}));
    tell_executor(agent, loaded, specialize_take_cache(agent->setup));
}

static void on_runtime_message(struct agent *agent, const json_t *message, pid_t sender)
{
    const char *type = json_text_at(message, "type", "");
    int64_t number = json_int_at(message, "instance", 0);
    struct instance *instance = find_instance(agent, number);

    if (text_equal(type, "ready") && agent->stage == BOOTING && instance) {
        agent->stage = GENERIC;
        announce(agent, "ready", instance);
    } else if (text_equal(type, "loaded") && agent->stage == LOADING) {
        on_loaded(agent, message);
    } else if (text_equal(type, "failed") && agent->stage != LOADED) {
        fail_load(agent, json_text_at(message, "message", "the runtime gave no reason"));
    } else if (text_equal(type, "started") && instance && instance->pid == 0) {
        instance->pid = sender;
        if (instance->doomed)
            stop_instance(instance);
        announce(agent, "started", instance);
    } else if (text_equal(type, "exited") && instance && number != 0) {
        end_instance(agent, instance, json_int_at(message, "status", FORK_FAILED));
    }
}

static bool take_runtime_message(const json_t *message, pid_t sender, void *arg)
{
    struct agent *agent = arg;
    on_runtime_message(agent, message, sender);
    return !agent->is_done;
}

/* False once there is nothing more to read for now. */
static bool hear_runtime(struct agent *agent)
{
    return runtime_link_receive(&agent->runtime, take_runtime_message, agent);
}

/* As process 1 we also inherit every orphan of the sandbox. */
static void reap(struct agent *agent)
{
    struct signalfd_siginfo unused;
    if (read(agent->child_signals, &unused, sizeof unused) < 0)
        return;

    struct instance *first = find_instance(agent, 0);
    int status;
    struct rusage usage;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        if (!first || pid != first->pid)
            continue;
        /* An rlimit only fails an allocation. A crash at the limit is taken to be from that. */
        first->hit_rlimit = agent->memory_rlimit && WIFSIGNALED(status) &&
                            WTERMSIG(status) != SIGKILL &&
                            usage.ru_maxrss * KIB >= agent->memory_rlimit;

        /* It may have said why before it went. */
        for (int reads = 0; reads < RUNTIME_LINK_READS_IN_A_LINE && hear_runtime(agent); reads++)
            continue;
        end_instance(agent, first, status);
        return;
    }
}

static int watch_children(struct agent *agent, struct error *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    agent->child_signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return agent->child_signals < 0 ? error_set(err, -errno, "watch for children") : 0;
}

static void wait_and_act(struct agent *agent)
{
    enum { EXECUTOR, RUNTIME, CHILDREN, DRAIN };
    struct pollfd polls[DRAIN + DRAIN_POLL_COUNT] = {
        [EXECUTOR] = {.fd = agent->setup->control, .events = POLLIN},
        [RUNTIME] = {.fd = agent->runtime.socket, .events = POLLIN},
        [CHILDREN] = {.fd = agent->child_signals, .events = POLLIN},
    };
    if (poll(polls, ARRAY_LEN(polls), drain_prepare(&agent->drain, polls + DRAIN)) < 0)
        return;

    if (polls[RUNTIME].revents)
        hear_runtime(agent);
    if (polls[EXECUTOR].revents && !agent->is_done)
        hear_executor(agent);
    drain_step(&agent->drain, polls + DRAIN);
    if (polls[CHILDREN].revents && !agent->is_done)
        reap(agent);
}

static int boot(struct agent *agent, struct error *err)
{
    const struct agent_setup *setup = agent->setup;
    if (!setup->is_for_build && !command_needs_function(setup->command))
        return start_runtime(agent, (struct command){.variables = setup->env}, err);

    agent->stage = GENERIC;
    tell_executor(agent, json_pack("{ss}", "type", "ready"), -1);
    return 0;
}

int agent_run(const struct agent_setup *setup, struct error *err)
{
    struct agent agent = {.setup = setup, .runtime.socket = -1};
    int r = drain_open(&agent.drain, setup->log, err);
    if (r == 0)
        r = watch_children(&agent, err);
    if (r == 0)
        r = boot(&agent, err);
    if (r < 0)
        return r;

    if (setup->is_for_pool)
        specialize_warm_up();
    while (!agent.is_done)
        wait_and_act(&agent);

    signal_everything(&agent, SIGKILL);
    drain_finish(&agent.drain);
    return 0;
}

void agent_prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max = MIN(files.rlim_max, (rlim_t)MOST_OPEN_FILES);
        setrlimit(RLIMIT_NOFILE, &files);
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

void agent_report_failure(int control, const char *reason)
{
    struct slice text = {reason, strnlen(reason, LONGEST_MESSAGE)};
    AUTO_JSON json_t *message = json_pack("{ss so}", "type", "failed", "message", json_text(text));
    packet_send(control, message, NULL, 0);
}
