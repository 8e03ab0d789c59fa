/* listeners.h: what listens in the pod's network, which its containers share. */
#pragma once

#include <stdint.h>

/* An address on the loopback at which the port takes a connection, which the caller frees; or NULL.
 */
char *listeners_find(int64_t port);

/* A port that is listened on and is neither that one nor the gate's, or 0. */
int64_t listeners_find_other(int64_t port);
