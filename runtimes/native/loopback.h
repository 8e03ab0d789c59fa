/* loopback.h: TCP between us and the program. Sockets close on exec. */
#pragma once

#include <netinet/in.h>

#include "base/macros.h"

struct loopback {
    sa_family_t family;
    in_port_t port; /* in the machine's byte order */
};

/* A blocking IPv4 socket that is bound to *port. For 0 it chooses one, and stores that. Returns a
 * negative errno on failure. */
int loopback_bind(in_port_t *port);

/* A connected, non-blocking socket, or a negative errno: -ETIMEDOUT if the listener's queue stayed
 * full for timeout_ms. */
int loopback_connect(struct loopback place, int timeout_ms);

/* Whether something listens there, even if it is too busy to accept. */
bool loopback_is_open(struct loopback place);

/* The TCP ports on which our processes listen, other than ours, as text. The caller frees it. */
char *loopback_list_ports(in_port_t ours);
