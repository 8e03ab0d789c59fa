/* net.h: stream sockets by address. An address is "HOST:PORT", "[IPV6]:PORT", ":PORT" for every
 * interface, or "unix:PATH", with a path of any length. Sockets are non-blocking and close on exec.
 */
#pragma once

#include "base/error.h"

#define NET_UNIX_PREFIX "unix:"

/* Replaces a Unix socket that nothing listens on. May block to resolve a host name. */
int net_listen(const char *address, int *ret_fd, struct error *err);

/* The address with a numeric host, which the caller frees. Blocks. */
int net_resolve(const char *address, char **ret, struct error *err);

/* Never blocks, so a host must be numeric. A TCP connection may still be in progress. */
int net_connect(const char *address, int *ret_fd, struct error *err);

bool net_is_tcp(int fd);

/* Has a TCP connection break within about 15 s of its peer's machine going silent. */
void net_watch_peer(int fd);

/* Where a TCP socket is bound, as an address. The caller frees it. NULL for another kind. */
char *net_local_address(int fd);
