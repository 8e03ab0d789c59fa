/* network_pasta.h: runs pasta, which turns a sandbox's packets into ordinary sockets of the host.
 *
 * It parses what a function sends, so it runs as the sandbox's user, with capabilities only in the
 * user namespace that owns the sandbox's network and nothing else. */
#pragma once

#include "base/error.h"
#include "sandbox/network_address.h"

struct pasta_plan {
    int namespace;              /* the sandbox's network namespace */
    bool reaches_host;          /* whether the host's loopback services are to be reachable */
    const char *ipv6_interface; /* from pasta_find_ipv6_interface; NULL for IPv4 alone */
    bool forwards_dns[IP_VERSION_COUNT];
};

/* Both descriptors are pipes. */
struct pasta {
    pid_t pid;
    int ready;  /* gets a line once it serves */
    int output; /* ends when it does */
    struct buffer last_words;
};

/* pasta serves IPv6 only if it is shown a host interface that has it. The caller frees the name,
 * which is NULL if there is none. */
char *pasta_find_ipv6_interface(void);

/* pasta is killed when the calling thread ends. */
int pasta_start(const struct pasta_plan *plan, struct pasta *ret, struct error *err);

/* The bytes that it holds in memory, or 0 if unknown. */
int64_t pasta_memory(const struct pasta *pasta);

/* For when output is readable. Once pasta has ended, reaps it and fails with how and why. */
int pasta_read_output(struct pasta *pasta, struct error *err);
