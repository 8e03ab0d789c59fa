/* keys.h: the public keys whose signatures agents are told to trust. Loop thread only. */
#pragma once

#include "client/client.h"

/* Asks the controller until it answers. done gets an array, and takes a reference to keep it. */
void keys_fetch(struct client *client, void (*done)(json_t *keys, void *arg), void *arg);
