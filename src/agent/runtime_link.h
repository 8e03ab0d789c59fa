/* runtime_link.h: the agent's end of a runtime's control socket, which has one JSON object on each
 * line. The runtime's forks write to it too. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* How many calls of runtime_link_receive the longest line takes. */
enum { RUNTIME_LINK_READS_IN_A_LINE = 64 };

struct runtime_link {
    int socket; /* -1 until it is opened, and once it has ended or a line was too long */
    struct buffer input;
};

/* The caller owns *ret_theirs, which is the runtime's end. */
int runtime_link_open(struct runtime_link *link, int *ret_theirs, struct error *err);

/* Takes message, and borrows fds. -EPIPE if the runtime is gone, or is stuck for some seconds. */
int runtime_link_send(struct runtime_link *link, json_t *message, const int *fds, size_t fd_count);

/* Reads once, and lends each whole message to take, which returns whether it wants more. False if
 * it does not, or there is nothing more to read for now. */
bool runtime_link_receive(struct runtime_link *link,
                          bool (*take)(const json_t *message, pid_t sender, void *arg), void *arg);
