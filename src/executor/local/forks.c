#include "executor/local/forks.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/net.h"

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

bool forks_any_stopping(const struct container *container)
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
    list_remove(&fork->node);
    free(fork);
}

int container_fork(struct container *container, int64_t *ret_instance, struct error *err)
{
    if (container->state != CONTAINER_LOADED)
        return error_say(err, -ESRCH, "the template has ended");

    struct fork *fork = forks_add(container, ++container->last_fork);
    struct cgroup_limits limits = container->limits;
    limits.processes--; /* It has no agent to make room for. */

    CLEANUP(berth_close) struct berth berth = {0};
    int r = berth_open(container, fork->number, &limits, &berth, err);
    if (r < 0) {
        forks_remove(container, fork);
        return r;
    }
    channel_send(container->control,
                 json_pack("{ss sI}", "type", "fork", "instance", (json_int_t)fork->number),
                 berth.fds, berth.count);
    container->is_frozen = false;
    *ret_instance = fork->number;
    return 0;
}
