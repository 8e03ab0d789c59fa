/* network_resolver.h: name servers for a sandbox that cannot reach the host's by their addresses,
 * as when that is 127.0.0.53. pasta forwards to the first of each IP version, and to no other. */
#pragma once

#include "base/error.h"
#include "sandbox/network_address.h"

struct resolver {
    bool forwards[IP_VERSION_COUNT]; /* whether the plan's resolver address is in use */
    bool differs;                    /* from the host's resolv.conf */
    struct buffer text;
};

/* Rewrites the text of a resolv.conf. The caller releases the result's text. */
struct resolver resolver_adapt(struct slice text, const struct ip_ranges *unreachable,
                               bool has_ipv6);

/* Does so with the host's file, and mounts the result in the sandbox if it differs. */
int resolver_install(int pidfd, const struct ip_ranges *unreachable, bool has_ipv6,
                     bool ret_forwards[IP_VERSION_COUNT], struct error *err);
