/* relay.h: carries the router's calls to a program that listens on TCP, and its replies back.
 *
 * It hides how the program treats connections: the router's stay open, and a call that the program
 * never saw is sent again. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "native/loopback.h"
#include "native/wire.h"

struct relay {
    const char *name; /* of the program, for messages */
    struct loopback address;

    /* These run on any thread. The first waits up to timeout_ms for the program to end. */
    bool (*has_ended)(int timeout_ms, void *arg);
    /* Optional. Whether a call is to get 404 without the program's seeing it. */
    bool (*is_barred)(const struct http_head *head);
    /* Optional. Writes the call's headers, but for its framing, in place of those that it has. */
    void (*append_headers)(const struct wire *router, struct buffer *out, void *arg);
    void *arg;

    pthread_mutex_t connecting;
    atomic_int open_calls;
    atomic_bool is_careless; /* it has sent what nobody asked for, so no connection is kept */
};

/* For struct slots. arg is the relay. */
void relay_attend(struct wire *router, void *arg);

/* Gives replies that the program wrote before it ended a moment to get through. */
void relay_drain(struct relay *relay);
