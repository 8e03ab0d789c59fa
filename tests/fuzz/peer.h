/* peer.h: plays the far end of a Unix socket, to HTTP code that runs on a loop. Such a socket
 * delivers at once, so nothing here waits for time to pass. */
#pragma once

#include <sys/socket.h>
#include <uv.h>

#include "base/net.h"
#include "http/message.h"
#include "scratch.h"

enum { PEER_QUIET_TURNS = 4 };

/* The caller owns the listening socket. *ret_address lasts. */
static inline int peer_listen(const char **ret_address)
{
    static char *address;
    int listener;
    struct error err;
    address = xasprintf(NET_UNIX_PREFIX "%s/socket", scratch_folder());
    REQUIRE(net_listen(address, &listener, &err) == 0);
    *ret_address = address;
    return listener;
}

/* Turns the loop until it has nothing more to say, and drops what it says. True once it has closed
 * its side. */
static inline bool peer_settle(int fd)
{
    static char dropped[64 * KIB];
    ssize_t got = -1;
    for (int quiet = 0; quiet<PEER_QUIET_TURNS; quiet = got> 0 ? 0 : quiet + 1) {
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
        got = recv(fd, dropped, sizeof dropped, MSG_DONTWAIT);
    }
    return got == 0 || errno != EAGAIN;
}

/* Sends each piece by itself, and then the end. The other side must close by itself. */
static inline void peer_play(int fd, struct cutter cutter)
{
    for (struct slice piece; cutter_next(&cutter, &piece);) {
        send(fd, piece.data, piece.length, MSG_NOSIGNAL);
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    }
    peer_settle(fd);
    shutdown(fd, SHUT_WR);
    REQUIRE(peer_settle(fd));
}

/* Appends the headers that a relay would pass on, which must be fit for that. */
static inline void peer_append_headers(struct buffer *out, const struct http_header *headers,
                                       size_t count)
{
    for (const struct http_header *header = headers; header < headers + count; header++) {
        REQUIRE(http_is_token(header->name));
        for (size_t i = 0; i < header->value.length; i++)
            REQUIRE(!strchr("\r\n", header->value.data[i])); /* which finds a NUL too */
        if (!header->hop_by_hop)
            http_append_header(out, header->name, header->value);
    }
}
