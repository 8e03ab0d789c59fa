/* connection.h: what the files of the server share. Nothing outside src/http includes it.
 *
 *   server ── connection ── HTTP/1.1: one exchange at a time
 *                        └─ HTTP/2: an exchange for each of its streams
 *
 * A connection owns the socket, chooses the protocol by the first bytes, and sees to the end. */
#pragma once

#include <netinet/in.h>
#include <time.h>

#include "base/timer.h"
#include "http/crowd.h"
#include "http/pairing.h"
#include "http/server.h"
#include "http/stream.h"

struct http_server {
    uv_loop_t *loop;
    struct http_server_options options;
    int listener;
    struct poller *poller;
    struct timer *accept_again;
    bool starved; /* the last accept failed for want of resources */
    struct list connections;
    struct crowd crowd;
    bool is_draining; /* no connection is kept past its next response */

    time_t date_made_at;
    char date[sizeof "Sun, 06 Nov 1994 08:49:37 GMT"];
    unsigned char entropy[4096]; /* fetched in bulk, for request ids */
    size_t entropy_left;
};

/* Each state names the deadline that runs in it. A client that does not read has one more, which
 * the stream keeps. */
enum connection_state {
    CONNECTION_OPENING,   /* header_timeout_ms for any handshake and the first bytes */
    CONNECTION_OPEN,      /* its protocol has the deadline */
    CONNECTION_LINGERING, /* reads on after the last answer, lest a reset destroy that answer */
    CONNECTION_CLOSED,    /* freed at the next turn of the loop, when no caller holds it */
};

struct connection {
    struct http_server *server;
    struct list_node node;
    struct crowd_member member;
    void *ticket; /* from options.admit */
    char *note;
    struct stream *stream;
    struct timer *deadline;
    enum connection_state state;
    bool input_ended;
    size_t preface_seen; /* bytes so far that HTTP/2 would start with */
    uint64_t linger_until;
    char peer[INET6_ADDRSTRLEN];

    const struct http_protocol *protocol; /* NULL while opening */
    void *speaker;                        /* the protocol's own state */
};

/* All but weigh and release are called only while the connection is open. */
struct http_protocol {
    void *(*start)(struct connection *connection); /* returns the speaker */
    size_t (*on_data)(void *speaker, struct slice bytes);
    void (*on_end)(void *speaker); /* an orderly one */
    void (*on_drain)(void *speaker);
    void (*on_deadline)(void *speaker);
    void (*wind_down)(void *speaker); /* the server has closed; keep_alive_ms may be less */
    void (*abandon)(void *speaker);   /* takes every request from its handler */
    size_t (*weigh)(const void *speaker);
    void (*release)(void *speaker);
};

extern const struct http_protocol http1_protocol;

/* server.c */
struct slice http_server_date(struct http_server *server);
void http_server_make_id(struct http_server *server, char id[HTTP_ID_LENGTH]);
/* Stops listening. With no successor, idle connections get only a moment more. May be repeated. */
void http_server_close(struct http_server *server, bool has_successor);

/* connection.c */
void http_connection_start(struct http_server *server, int fd, const char *peer);
void http_connection_wind_down(struct connection *connection);

/* Tells the crowd whether only the client is being waited for, and what is held for it. */
void http_connection_set_waiting(struct connection *connection, bool is_waiting);
void http_connection_weigh(struct connection *connection);

/* No handler may hold a request any more. The speaker lasts until the next turn of the loop. */
void http_connection_linger(struct connection *connection);
void http_connection_close(struct connection *connection);

/* Takes any requests from their handlers, and closes. */
void http_connection_drop(struct connection *connection);
