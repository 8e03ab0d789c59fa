/* launch.h: starting a role as `kaon role NAME`, and how soon to start it again. */
#pragma once

#include "supervisor/premises.h"

/* libcurl loads GnuTLS for protocols that we never speak. With this set, that does not start
 * itself, which saves each role half a megabyte. A libcurl that does its TLS with it starts it
 * anyway. */
#define LAUNCH_IDLE_GNUTLS "GNUTLS_NO_IMPLICIT_INIT"

/* All zeros before the first start. */
struct launch {
    pid_t pid; /* 0 while it is down */
    int64_t started_at, next_delay;
};

/* Borrows sockets, in which -1 is none. The caller owns *ret_line, on which the role will say that
 * it is ready, and reaps the process. */
int launch_role(struct launch *launch, const struct premises *premises, const char *name,
                const int sockets[ROLE_SOCKET_COUNT], int *ret_line, struct error *err);

/* The wait before the next start. It doubles each time that the role dies young. */
int64_t launch_next_delay(struct launch *launch, int64_t longest_ms);
