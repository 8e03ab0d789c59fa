/* cipher.h: what stands between a stream's socket and its bytes. It does no I/O of its own.
 *
 * TLS is the only one. It lives in src/edge, so that a program that serves none links none. */
#pragma once

#include "base/buffer.h"

enum cipher_verdict {
    CIPHER_GOES_ON,
    CIPHER_ENDED,   /* the peer has said that it sends no more */
    CIPHER_FAILED,  /* the bytes were wrong, and wire may say so */
    CIPHER_UNSPOKEN /* the very first bytes are plain text, and none was taken */
};

/* The first member of a cipher's own state. In each call, what is for the peer is added to wire. */
struct cipher {
    const struct cipher_driver *driver;
};

struct cipher_driver {
    /* Takes all of input, and adds what it held to plain. */
    enum cipher_verdict (*open)(struct cipher *cipher, struct slice input, struct buffer *plain,
                                struct buffer *wire);
    /* False if it has failed. */
    bool (*seal)(struct cipher *cipher, struct slice plain, struct buffer *wire);
    void (*finish)(struct cipher *cipher, struct buffer *wire);
    /* About how many bytes it holds for what the peer has left unfinished. */
    size_t (*weigh)(const struct cipher *cipher);
    void (*free)(struct cipher *cipher);
};

/* The first member of whatever makes a cipher for each connection of a server. */
struct cipher_maker {
    struct cipher *(*make)(struct cipher_maker *maker);
};
