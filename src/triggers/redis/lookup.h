/* lookup.h: the part of connecting that blocks, done on the thread pool. */
#pragma once

#include <netdb.h>

#include "triggers/remote/peer.h"

struct lookup {
    struct peer peer;

    /* Not to be read before done. */
    struct addrinfo *addresses; /* NULL on failure, which err explains */
    SSL_CTX *tls;               /* NULL for none */
    struct error err;

    bool running;
    void (*done)(void *arg);
    void *arg;
};

struct lookup *lookup_start(const struct source_options *options, void (*done)(void *arg),
                            void *arg);

/* At any time; done is then not called. */
void lookup_free(struct lookup *lookup);
