/* inner.h: the connection to the agent in the pod's other container, of which there is one in the
 * pod's life. It speaks docs/specialization.md, and lives with user code: take each of its messages
 * only in the state that expects it. Loop thread only. */
#pragma once

#include <uv.h>

#include "sandbox/packet.h"

struct inner;

struct inner_events {
    void (*on_packet)(struct packet *packet, void *arg);
    /* The agent has gone, or has ignored inner_end. Nothing follows. */
    void (*on_close)(void *arg);
};

/* Waits for the agent, and hands it log, the writing end of its log pipe, and listener, for the
 * runtime's first process or -1 in a build. Takes both and borrows events. -EALREADY if an earlier
 * process of this pod has been here: the pod is spent. Lasts as long as the process. */
int inner_open(uv_loop_t *loop, int log, int listener, const struct inner_events *events, void *arg,
               struct inner **ret, struct error *err);

/* Takes the reference to message and borrows fds. Dropped unless the agent is connected, which it
 * is from its first packet until on_close. */
void inner_send(struct inner *inner, json_t *message, const int *fds, size_t fd_count);

/* Asks the agent to end everything. on_close follows, unless it has been called already. */
void inner_end(struct inner *inner);

/* Whether the kernel has killed a process of that container for memory since the last call. Always
 * false where the container cannot see its cgroup. */
bool inner_ran_out_of_memory(struct inner *inner);
