/* network_address.h: ranges of IP addresses, and the ones that every linked sandbox is given. */
#pragma once

#include <netinet/in.h>

#include "base/buffer.h"

#define NETWORK_INTERFACE "eth0"

/* One address is a range whose length is all of its bits. Unused bytes are zero. */
struct ip_range {
    uint8_t family, length;
    uint8_t bytes[sizeof(struct in6_addr)];
};

struct ip_ranges {
    struct ip_range *items;
    size_t count;
};

/* What a sandbox sees of one IP version. */
struct ip_plan {
    const char *address, *gateway;
    const char *resolver; /* stands for one that the sandbox cannot reach by its real address */
};

enum { IP_V4, IP_V6, IP_VERSION_COUNT };
extern const struct ip_plan ip_plans[IP_VERSION_COUNT];

/* Reads ADDRESS or ADDRESS/LENGTH. The family is AF_UNSPEC if text is neither. */
struct ip_range ip_range_of(const char *text);

/* The address, as the kernel takes it. */
struct slice ip_range_bytes(const struct ip_range *range);

void ip_ranges_add(struct ip_ranges *ranges, struct ip_range range);

/* Whether one of the ranges is this very range, and whether one holds all of it. */
bool ip_ranges_have(const struct ip_ranges *ranges, const struct ip_range *range);
bool ip_ranges_cover(const struct ip_ranges *ranges, const struct ip_range *range);

void ip_ranges_release(struct ip_ranges *ranges);
#define AUTO_RANGES CLEANUP(ip_ranges_release)
