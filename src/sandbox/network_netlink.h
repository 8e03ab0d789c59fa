/* network_netlink.h: the few things that we ask of the kernel's routing. A socket acts on the
 * network namespace that it was opened in. These block, and return 0 or a negative errno. */
#pragma once

#include <linux/rtnetlink.h>

#include "sandbox/network_address.h"

/* The bytes of a variable. */
#define BYTES_OF(variable) ((struct slice){(const char *)&(variable), sizeof(variable)})

struct netlink_request {
    uint16_t type, flags;
    struct slice header; /* the struct that the type calls for */
    struct {
        uint16_t type;
        struct slice value; /* the attribute is left out if this is empty */
    } attributes[4];
};

/* Returns the socket. groups are the RTMGRP_ kinds of news that it is to receive. */
int netlink_open(uint32_t groups);

/* Makes a change and waits for the outcome. */
int netlink_change(int socket, const struct netlink_request *request);

/* Adds to ranges all that the namespace delivers to itself, unless they cover it already. */
int netlink_list_local(int socket, struct ip_ranges *ranges);

/* Reads the news that waits on a socket. Whether that list may have changed. */
bool netlink_local_has_changed(int socket);
