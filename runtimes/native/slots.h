/* slots.h: accepts the router's connections, each of which carries one call at a time. */
#pragma once

#include "native/wire.h"

struct slots {
    int listener;
    int control;       /* the process exits when this closes; -1 for none */
    size_t stack_size; /* of each connection's thread; 0 serves one at a time on the caller's */
    /* Answers requests until the connection can carry no more. Borrows the wire. */
    void (*attend)(struct wire *wire, void *arg);
    void *arg;
};

/* The router bounds the number of connections, and so of threads, by the function's concurrency. */
_Noreturn void slots_serve(const struct slots *slots);

/* Runs run(arg) on a thread that nobody joins. Returns 0 or a negative errno. */
int slots_start_thread(size_t stack_size, void *(*run)(void *arg), void *arg);
