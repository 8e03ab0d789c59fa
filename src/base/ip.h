/* ip.h: IP addresses and networks. An IPv4 address is held in its IPv4-mapped IPv6 form. */
#pragma once

#include <netinet/in.h>

#include "base/slice.h"

struct ip_network {
    struct in6_addr address;
    int prefix_bits; /* of all 128 */
};

/* "192.0.2.1" or "2001:db8::1". -EINVAL otherwise. */
int ip_parse(struct slice text, struct in6_addr *ret);

/* An address, or one with a prefix length: "10.0.0.0/8". -EINVAL otherwise. */
int ip_network_parse(struct slice text, struct ip_network *ret);

bool ip_network_holds(const struct ip_network *network, const struct in6_addr *address);
