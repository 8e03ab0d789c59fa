/* network_tap.h: a sandbox's end of its way out: the interface, its addresses and its routes.
 *
 * Routes are what keeps a private sandbox from the host, since pasta passes on whatever reaches it.
 * But a socket that is bound to the interface ignores a route that prohibits: it asks for the
 * address on the link, and pasta would answer. Multicast needs no route at all. So the interface
 * drops every frame that is not for the gateway, whose hardware address is fixed. */
#pragma once

#include "base/error.h"
#include "sandbox/network_address.h"

#define TAP_DEVICE "/dev/net/tun"
#define TAP_GATEWAY_MAC "02:6b:61:6f:6e:01"

struct tap {
    int namespace; /* the sandbox's network namespace */
    int netlink;   /* opened there */
    int index;
    bool has_ipv6;
    struct ip_ranges prohibited;
};

/* Makes the interface in the sandbox whose first process is pidfd, for pasta to attach to. */
int tap_create(int pidfd, struct tap *ret, struct error *err);

/* Once pasta has attached. has_ipv6 must be set. */
int tap_bring_up(const struct tap *tap, struct error *err);

/* Makes these the ranges that the sandbox cannot reach, and takes them. */
int tap_prohibit(struct tap *tap, struct ip_ranges *ranges, struct error *err);
