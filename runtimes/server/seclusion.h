/* seclusion.h: keeps the program's port to ourselves where the network is shared, as a pod's is.
 *
 * Most servers listen on every interface, where anyone could reach them and go round the router.
 * With no privilege to make a network of our own, we have the kernel pause each bind(), and change
 * the wildcard address on that port to the loopback's. This guards against accident, not against a
 * program that wants to be reached. */
#pragma once

#include <netinet/in.h>

/* Holds for the calling thread and the processes that it starts. Returns 0 or a negative errno. */
int seclusion_begin(in_port_t port);
