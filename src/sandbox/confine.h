/* confine.h: makes a process the first of a new sandbox. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

struct confinement {
    bool isolated; /* if false, only the cgroup applies */
    bool own_network;
    uid_t uid; /* on the host; 0 to stay who we are */
    int64_t tmp_size;
    const struct buffer *seal; /* from filter_install */

    const int *cgroup_fds; /* from cgroup_open_entry, CGROUP_BY_CLONE */
    size_t cgroup_fd_count;
    bool cgroup_v2;
};

/* Like fork, from a launcher that has built its root. The parent gets *ret_pidfd. */
pid_t confine_fork(const struct confinement *confinement, int *ret_pidfd, struct error *err);

/* In the child: finishes the sandbox and gives up every privilege. If isolated, sets *ret_private
 * as root_personalize does. After a failure the child must exit. */
int confine_self(const struct confinement *confinement, int *ret_private, struct error *err);
