/* forks.h: the instances of a container beyond its first, and what each instance is given. */
#pragma once

#include "executor/local/container.h"

/* An instance's listening socket, then the descriptors by which it enters its cgroup. */
struct berth {
    int fds[1 + CGROUP_CONTROLLER_COUNT];
    size_t count;
};

/* Both are made here, outside the sandbox, and only passed in. On failure some may be left, for the
 * janitor. */
int berth_open(const struct container *container, int64_t instance,
               const struct cgroup_limits *limits, struct berth *ret, struct error *err);
void berth_close(struct berth *berth);

/* NULL if there is no such instance. */
struct fork *forks_find(const struct container *container, int64_t number);
struct fork *forks_add(struct container *container, int64_t number);

/* Kills the instance. If its end is not reported in time, the whole container is ended. */
void forks_stop(struct container *container, int64_t number);

/* From the agent. */
void forks_on_started(struct container *container, int64_t number, int pidfd);
void forks_on_exited(struct container *container, int64_t number, int status);

/* Forgets the instance, and has whatever is left of it killed and removed. */
void forks_remove(struct container *container, struct fork *fork);
