/* relay.h: carries the router's calls to a program that listens on TCP, and its replies back.
 *
 * It hides how the program treats connections: the router's stay open, and a call that the program
 * never saw is sent again. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "native/wire.h"
#include "server/loopback.h"
#include "server/program.h"

struct relay {
    const struct program *program;
    struct loopback address;
    pthread_mutex_t connecting;
    atomic_int open_calls;
};

/* For struct slots. arg is the relay. */
void relay_attend(struct wire *router, void *arg);

/* Gives replies that the program wrote before it ended a moment to get through. */
void relay_drain(struct relay *relay);
