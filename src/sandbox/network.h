/* network.h: the way out of a sandbox that has a network namespace of its own. Loop thread only.
 *
 *   mode      namespace   way out
 *   host      the host's
 *   none      its own     none
 *   private   its own     to anywhere but the host and link-local addresses
 *   own       its own     to anywhere, the host included
 *
 * A way out is two processes: `kaon-agent uplink` and its child, pasta. They end when the sandbox
 * does, or when nobody holds their line any more. The uplink is a child of the caller, which must
 * reap it or ignore SIGCHLD. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct network;

/* Both may free the network. */
struct network_events {
    void (*on_ready)(void *arg);
    /* It could not be made in time, or has failed. Nothing follows. End the sandbox. */
    void (*on_lost)(const char *reason, void *arg);
};

/* Fails, with the reason, if a sandbox cannot have this mode. Ask before launching one. */
int network_check(const char *mode, bool isolated, struct error *err);

/* Whether a sandbox in this mode needs network_start. */
bool network_has_uplink(const char *mode);

/* For a sandbox whose agent has said both `launched` and `ready`. Give it no user code before
 * on_ready. Borrows the agent's pidfd and events, and never calls back before returning. */
struct network *network_start(uv_loop_t *loop, const char *mode, int pidfd,
                              const struct network_events *events, void *arg);

/* After on_ready: the bytes that it took to start, which are in no cgroup of the sandbox's. */
int64_t network_memory(const struct network *network);

/* After on_ready: the line, for whoever is to keep the network going while this process is away.
 * -1 once the sandbox has ended. */
int network_line(const struct network *network);

/* Takes a line that was kept. Only on_lost can follow. */
struct network *network_adopt(uv_loop_t *loop, int line, const struct network_events *events,
                              void *arg);

/* Accepts NULL. */
void network_free(struct network *network);
