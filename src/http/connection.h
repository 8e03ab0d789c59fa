/* connection.h: what the files of the server share. Nothing outside src/http includes it. */
#pragma once

#include <netinet/in.h>
#include <time.h>

#include "base/list.h"
#include "base/timer.h"
#include "http/body.h"
#include "http/head.h"
#include "http/server.h"

enum { HTTP_ID_LENGTH = 32 };

struct http_server {
    uv_loop_t *loop;
    struct http_server_options options;
    int listener;
    struct poller *poller;
    struct timer *accept_again;
    bool starved; /* the last accept failed for want of resources */
    struct list connections;
    bool is_draining; /* no connection is kept past its next response */

    time_t date_made_at;
    char date[sizeof "Sun, 06 Nov 1994 08:49:37 GMT"];
    unsigned char entropy[4096]; /* fetched in bulk, for request ids */
    size_t entropy_left;
};

/* Each state names the deadline that runs in it. A client that does not read has one more, which
 * the stream keeps. */
enum connection_state {
    CONNECTION_IDLE,       /* keep_alive_ms; header_timeout_ms before the first request */
    CONNECTION_HEAD,       /* header_timeout_ms for the whole head */
    CONNECTION_SERVING,    /* a handler has the request; client_timeout_ms while it wants body */
    CONNECTION_DISCARDING, /* answered before a short body came; client_timeout_ms for all of it */
    CONNECTION_SENDING,    /* answered, but too congested to take the next request */
    CONNECTION_LINGERING,  /* reads on after the last answer, lest a reset destroy that answer */
    CONNECTION_CLOSED,     /* freed at the next turn of the loop, when no caller holds it */
};

/* One request and its response. */
struct exchange {
    struct http_request request;
    const struct http_request_events *events;
    void *arg;

    struct http_body_reader body;
    int64_t body_received, body_limit;
    bool paused, body_end_reported, continue_owed;
    void (*collected)(struct http_request *request, struct slice body, void *arg);
    void *collected_arg;

    int status;  /* 0 until the response is begun */
    bool probed; /* the response's first byte went ahead of it */
    bool keep_alive, bodiless;
    enum http_framing framing;
    int64_t unwritten; /* of a declared length */
};

struct connection {
    struct http_server *server;
    struct list_node node;
    void *ticket; /* from options.admit */
    char *note;
    struct stream *stream;
    struct timer *deadline;
    enum connection_state state;
    bool input_ended;
    uint64_t linger_until;

    struct http_head_reader reader;
    struct exchange exchange;
    struct buffer collection;
    char id[HTTP_ID_LENGTH];
    char peer[INET6_ADDRSTRLEN];
};

static inline struct connection *connection_of(const struct http_request *request)
{
    return CONTAINER_OF(request, struct connection, exchange.request);
}

/* server.c */
struct slice http_server_date(struct http_server *server);
void http_server_make_id(struct http_server *server, char id[HTTP_ID_LENGTH]);
/* Stops listening, and gives idle connections only a moment more. */
void http_server_close(struct http_server *server);

/* connection.c */
void connection_start(struct http_server *server, int fd, const char *peer);
void connection_end_exchange(struct connection *connection);
void connection_refuse_large_body(struct connection *connection);
void connection_linger(struct connection *connection);
void http_connection_close(struct connection *connection);
