#include "executor/local/forks.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/net.h"
#include "base/process.h"

enum { STOP_TIMEOUT_MS = 10000 }; /* for a template to report the end of a fork */

char *container_instance_id(const struct container *container, int64_t instance)
{
    return xasprintf("%s-%" PRId64, container->id, instance);
}

char *container_instance_address(const struct container *container, int64_t instance)
{
    AUTO_FREE char *id = container_instance_id(container, instance);
    AUTO_FREE char *path = janitor_socket_path(id);
    return xasprintf(NET_UNIX_PREFIX "%s", path);
}

int64_t container_process_id(const struct container *container, int64_t instance)
{
    const struct fork *fork = forks_find(container, instance);
    pid_t pid = instance == 0 ? container->runtime_pid : fork ? fork->pid : 0;
    return pid > 0 ? pid : -1;
}

int berth_open(const struct container *container, int64_t instance,
               const struct cgroup_limits *limits, struct berth *ret, struct error *err)
{
    const struct cgroup_tree *cgroups = &container->driver->cgroups;
    AUTO_FREE char *id = container_instance_id(container, instance);
    AUTO_FREE char *address = container_instance_address(container, instance);

    AUTO_CLOSE int listener = -1;
    int r = net_listen(address, &listener, err);
    if (r == 0 && fcntl(listener, F_SETFL, 0) < 0)
        r = error_set(err, -errno, "make the instance's socket block");
    if (r == 0)
        r = cgroup_create(cgroups, id, err);
    if (r == 0)
        r = cgroup_limit(cgroups, id, &(struct cgroup_limits){0}, limits, err);
    if (r == 0)
        r = cgroup_open_entry(cgroups, id, instance ? CGROUP_BY_WRITE : CGROUP_BY_CLONE,
                              ret->fds + 1, err);
    if (r < 0)
        return r;

    ret->fds[0] = take_fd(&listener);
    ret->count = 1 + (size_t)r;
    return 0;
}

void berth_close(struct berth *berth)
{
    while (berth->count > 0)
        close_fd(&berth->fds[--berth->count]);
}

struct fork *forks_find(const struct container *container, int64_t number)
{
    LIST_FOR_EACH(fork, &container->forks, struct fork, node)
        if (fork->number == number)
            return fork;
    return NULL;
}

struct fork *forks_add(struct container *container, int64_t number)
{
    struct fork *fork = xmalloc(sizeof *fork);
    *fork = (struct fork){.number = number};
    list_prepend(&container->forks, &fork->node);
    return fork;
}

static bool any_stopping(const struct container *container)
{
    LIST_FOR_EACH(fork, &container->forks, struct fork, node)
        if (fork->is_stopping)
            return true;
    return false;
}

void forks_remove(struct container *container, struct fork *fork)
{
    AUTO_FREE char *id = container_instance_id(container, fork->number);
    janitor_remove_instance(container->driver->janitor, id);
    if (container->spare == fork)
        container->spare = NULL;
    list_remove(&fork->node);
    free(fork);
}

static struct fork *request_fork(struct container *container, struct error *err)
{
    struct fork *fork = forks_add(container, ++container->last_fork);
    struct cgroup_limits limits = container->limits;
    limits.processes--; /* It has no agent to make room for. */

    CLEANUP(berth_close) struct berth berth = {0};
    if (berth_open(container, fork->number, &limits, &berth, err) < 0) {
        forks_remove(container, fork);
        return NULL;
    }
    channel_send(container->control,
                 json_pack("{ss sI}", "type", "fork", "instance", (json_int_t)fork->number),
                 berth.fds, berth.count);
    return fork;
}

static void tell_agent(struct container *container, const char *type)
{
    channel_send(container->control, json_pack("{ss}", "type", type), NULL, 0);
}

/* The agent is told once the spare has started, or failed to. */
static void freeze_if_settled(struct container *container)
{
    bool is_forking = container->spare && !container->spare->has_started;
    if (container->state == CONTAINER_LOADED && container->is_frozen && !is_forking)
        tell_agent(container, "freeze");
}

/* A template is frozen with its next instance already forked. That spares the next caller the fork
 * and a new cgroup, and on cgroup v2 the stall of entering one. */
void container_set_frozen(struct container *container, bool frozen)
{
    if (container->state != CONTAINER_LOADED || frozen == container->is_frozen)
        return;
    container->is_frozen = frozen;
    if (!frozen) {
        tell_agent(container, "thaw");
        return;
    }
    struct error ignored; /* The caller that needs a fork will be told. */
    if (container->load.is_template && !container->spare)
        container->spare = request_fork(container, &ignored);
    freeze_if_settled(container);
}

int container_fork(struct container *container, struct container_fork *ret, struct error *err)
{
    if (container->state != CONTAINER_LOADED)
        return error_say(err, -ESRCH, "the template has ended");
    container_set_frozen(container, false);

    struct fork *fork =
        container->spare ? take_ptr(&container->spare) : request_fork(container, err);
    if (!fork)
        return -ENOMEM;
    *ret = (struct container_fork){fork->number, fork->has_started};
    return 0;
}

void forks_on_started(struct container *container, int64_t number, int pidfd)
{
    /* A runtime that is part of the code starts only now. */
    if (number == 0 && container->state == CONTAINER_LOADING && !container->runtime_pid)
        container->runtime_pid = process_id(pidfd);

    struct fork *fork = forks_find(container, number);
    if (!fork || fork->has_started)
        return;
    fork->has_started = true;
    fork->pid = process_id(pidfd);
    if (fork == container->spare)
        freeze_if_settled(container);
    else if (container->owner)
        container->driver->setup.container_events->on_forked(number, container->owner);
}

void forks_stop(struct container *container, int64_t number)
{
    struct fork *fork = forks_find(container, number);
    if (!fork || container->state != CONTAINER_LOADED)
        return;
    fork->is_stopping = true;
    timer_start(container->deadline, STOP_TIMEOUT_MS);
    json_t *message = json_pack("{ss sI}", "type", "stop", "instance", (json_int_t)number);
    channel_send(container->control, message, NULL, 0);
}

static void report_exit(struct container *container, const struct fork *fork, int status)
{
    const struct cgroup_tree *cgroups = &container->driver->cgroups;
    AUTO_FREE char *id = container_instance_id(container, fork->number);
    AUTO_FREE char *ending = xasprintf("the process %s", process_describe_ending(status).text);
    container->left_by_forks += cgroup_shared_memory(cgroups, id);

    struct container_exit exit = {
        .message = status < 0 ? "the template could not fork" : ending,
        .out_of_memory = cgroup_ran_out_of_memory(cgroups, id),
        .died_forking = !fork->has_started && !fork->is_stopping,
        .spends_template = container->left_by_forks > container->limits.memory,
    };
    exit.was_below_limit = exit.out_of_memory && cgroup_kept_below_limit(cgroups, id);
    container->driver->setup.container_events->on_exit(fork->number, &exit, container->owner);
}

void forks_on_exited(struct container *container, int64_t number, int status)
{
    struct fork *fork = forks_find(container, number);
    if (!fork)
        return;
    if (container->owner)
        report_exit(container, fork, status);
    forks_remove(container, fork);
    freeze_if_settled(container);
    if (container->state == CONTAINER_LOADED && !any_stopping(container))
        timer_stop(container->deadline);
}
