/* upstream.h: a client's connection to an HTTP/1.1 server that need not be trusted.
 *
 * It carries one request at a time. It connects when a request needs it, and keeps the connection
 * only if the exchange left it beyond doubt, and the server has never spoken unasked. Deadlines are
 * the owner's. No function here calls back before it returns, and every callback may free the
 * upstream. Loop thread only. */
#pragma once

#include <uv.h>

#include "http/head.h"

struct http_upstream;

/* Valid during the callback, but only until the next request is begun. */
struct http_reply_part {
    const struct http_head *head; /* in the first part only */
    struct slice bytes;
    bool last; /* the upstream is ready for another request */
};

enum http_upstream_fault {
    HTTP_UPSTREAM_STALE,     /* the server never saw the request: it had closed a kept connection */
    HTTP_UPSTREAM_REFUSED,   /* it never saw the request, on a new connection */
    HTTP_UPSTREAM_CLOSED,    /* it may have seen it, and closed before its reply was complete */
    HTTP_UPSTREAM_MALFORMED, /* its reply is not HTTP, or is another request's */
};

struct http_upstream_events {
    void (*on_reply)(const struct http_reply_part *part, void *arg);
    /* Ends the request. reason says why, for people. */
    void (*on_fault)(enum http_upstream_fault fault, const char *reason, void *arg);
    void (*on_drain)(void *arg);
    void (*on_continue)(void *arg); /* optional: the server has sent 100 Continue */
    /* A proxy on the way may reset a connection whose request it has passed on. */
    bool doubts_resets;
    /* The server's machine may vanish during a long request: see net_watch_peer. */
    bool watches_peer;
    bool takes_roomy_heads; /* see is_roomy in head.h */
};

/* Borrows events. */
struct http_upstream *http_upstream_new(uv_loop_t *loop, const struct http_upstream_events *events,
                                        void *arg);

/* A request is begin, body, any writes, and end. head is the request line and the headers, without
 * framing or the empty line. begin fails only if it must connect to address and cannot. */
int http_upstream_begin(struct http_upstream *upstream, const char *address, struct slice head,
                        struct error *err);
void http_upstream_body(struct http_upstream *upstream, int64_t length);
void http_upstream_write(struct http_upstream *upstream, struct slice bytes);
/* Sends at once, so that the server works while the loop does other things. */
void http_upstream_end(struct http_upstream *upstream);

/* Between begin and body: asks for a WebSocket. If the reply is 101, writes go out as they are and
 * the reply's bytes are all that the server sends, until it closes. */
void http_upstream_ask_for_websocket(struct http_upstream *upstream);

/* After begin or await: holds the reply to the request's id, as pairing.h says. Copies id. */
void http_upstream_pair(struct http_upstream *upstream, struct slice id);

/* Between begin and body: sends what there is of the request, with a borrowed descriptor. */
void http_upstream_enclose(struct http_upstream *upstream, int fd);

/* Appends to a head what http_upstream_body would send after it. */
void http_upstream_frame(struct buffer *head, int64_t length);

/* Reads the next reply on the connection as that to a request which went by a tray, and so may have
 * been seen. It must not have asked for HEAD or a WebSocket. */
void http_upstream_await(struct http_upstream *upstream);

bool http_upstream_is_connected(const struct http_upstream *upstream);

/* Between requests: whether the next would use the connection of the last. */
bool http_upstream_is_kept(const struct http_upstream *upstream);

/* Whether the replies on this connection name their requests, as pairing.h says. */
bool http_upstream_names_requests(const struct http_upstream *upstream);

/* During a request: whether all of it has gone, and a sound reply would leave the connection. */
bool http_upstream_expects_to_keep(const struct http_upstream *upstream);

/* True while so much waits to be sent that the owner should write no more until on_drain. */
bool http_upstream_is_congested(const struct http_upstream *upstream);

/* Whether a request waits for a connection that the server has yet to accept. */
bool http_upstream_is_connecting(const struct http_upstream *upstream);

/* Back-pressure on the reply. */
void http_upstream_pause(struct http_upstream *upstream);
void http_upstream_resume(struct http_upstream *upstream);

/* Tells the server that nothing more will come. Its reply is still read. */
void http_upstream_half_close(struct http_upstream *upstream);

/* Drops the connection and any request on it. No callback follows. */
void http_upstream_close(struct http_upstream *upstream);

/* Accepts NULL. */
void http_upstream_free(struct http_upstream *upstream);
