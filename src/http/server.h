/* server.h: an HTTP server for every role. A handler need not know which version it serves.
 * Loop thread only.
 *
 * It owns framing, limits and the client's deadlines: a request that is malformed, ambiguous, too
 * large or too slow is answered here. A handler gets a request once its head is complete, and holds
 * it until it ends the response or is told on_abort. After either, it must forget the pointer. No
 * function here calls back before it returns. */
#pragma once

#include <uv.h>

#include "base/json.h"
#include "http/message.h"

struct cipher_maker;
struct http_protocol;
struct http_server;

/* The slices last as long as the request. */
struct http_request {
    struct slice method;
    struct slice path, query; /* as sent; query is without its "?", and NULL if there is none */
    struct slice host;        /* as sent, with any port; may be empty */
    struct slice peer;        /* the client's IP address; empty on a Unix socket */
    struct slice id;          /* 32 hex digits, if the server serves calls */
    struct slice protocol;    /* "HTTP/1.0", "HTTP/1.1" or "HTTP/2" */
    struct slice upgrade;     /* what Upgrade asks for, if the request may become a tunnel */
    bool secure;              /* it came over TLS */
    const struct http_header *headers;
    size_t header_count;
    int64_t body_length; /* or HTTP_LENGTH_UNKNOWN */
};

/* How a request went. */
struct http_summary {
    int status;             /* 0 if the client left before a response was begun */
    int64_t received, sent; /* bytes of the bodies */
    int64_t duration_us;    /* from the request's first byte */
    const json_t *remarks;  /* an object of strings, or NULL: see http_request_remark */
};

struct http_server_options {
    int64_t header_timeout_ms, client_timeout_ms, keep_alive_ms;
    /* Each is no bound if 0. */
    int64_t least_rate;     /* bytes a second, of a body and of a reader: see pace.h */
    size_t max_connections; /* see crowd.h */
    size_t max_client_memory;
    struct poller_line *line;          /* in which connections take turns; NULL for none */
    struct cipher_maker *tls;          /* borrowed; NULL for none */
    bool takes_plain_too;              /* beside tls */
    const struct http_protocol *http2; /* &http2_protocol, or NULL for none */
    /* Gives every response a Kaon-Request-Id, and the server's own 413 and 431 a Kaon-Error. */
    bool serves_calls;
    bool takes_roomy_heads; /* see is_roomy in head.h */
    void (*on_request)(struct http_request *request, void *arg);
    /* Optional. Called once as each request ends, perhaps from within the call that ends it, and
     * may only read. A request that was refused for its head has no method, path or headers. */
    void (*on_summary)(const struct http_request *request, const struct http_summary *summary,
                       void *arg);
    /* Both or neither. admit sees each new connection and returns a ticket, or NULL to have it
     * closed. dismiss gets the ticket back once the connection is gone. */
    void *(*admit)(int fd, void *arg);
    void (*dismiss)(void *ticket);
    void *arg;
};

/* Only a program that names it links nghttp2. */
extern const struct http_protocol http2_protocol;

/* Takes the listening socket, which other processes may share, and copies options. */
struct http_server *http_server_new(uv_loop_t *loop, int listener,
                                    const struct http_server_options *options);

/* Any of these may be NULL. */
struct http_request_events {
    void (*on_body)(struct slice bytes, void *arg);
    void (*on_body_end)(void *arg); /* also when there is no body */
    void (*on_drain)(void *arg);    /* the response is no longer congested */
    void (*on_abort)(void *arg);    /* the client left, or the server answered for us */
    /* The client sends no more, though it may still read. It must leave the request be. */
    void (*on_half_close)(void *arg);
};

/* A handler that does not answer at once calls this, or http_request_collect, before it returns.
 * Borrows events. Calling it again replaces them. */
void http_request_listen(struct http_request *request, const struct http_request_events *events,
                         void *arg);

/* Has the server answer 413, naming the limit, to a body past limit bytes. False if the declared
 * length is too much already: the request has been answered and is gone, without on_abort. */
bool http_request_limit_body(struct http_request *request, int64_t limit);

/* Gathers a body of up to limit bytes and passes it to done, which takes over as the handler. The
 * body lasts as long as the request. If the request ends first, done is never called. */
void http_request_collect(struct http_request *request, int64_t limit,
                          void (*done)(struct http_request *request, struct slice body, void *arg),
                          void *arg);

/* For a handler that gathers the body by itself: counts it towards max_client_memory until its end.
 */
void http_request_count_body(struct http_request *request);

/* Back-pressure on the body, and on its end. A client that expects 100 Continue gets it once the
 * body is first wanted. */
void http_request_pause(struct http_request *request);
void http_request_resume(struct http_request *request);

/* The first value of a lower-case name; data is NULL if there is none. */
struct slice http_request_header(const struct http_request *request, struct slice name);

/* The decoded value of a query parameter, which the caller frees, or NULL. */
char *http_request_parameter(const struct http_request *request, const char *name);

/* The bearer token; empty if there is none. */
struct slice http_request_token(const struct http_request *request);

/* Whether the request carries this bearer token. Takes constant time. */
bool http_request_has_token(const struct http_request *request, const char *token);

/* Text that the request's connection keeps for its later requests; NULL until it is set. */
void http_connection_set_note(struct http_request *request, const char *note);
const char *http_connection_note(const struct http_request *request);

/* Copies a pair for the summary, over any of that name. Does nothing without on_summary. */
void http_request_remark(struct http_request *request, const char *name, struct slice value);

uv_loop_t *http_request_loop(const struct http_request *request);

/* Copies a header for whichever response is begun later, the server's own refusals too. */
void http_response_preset(struct http_request *request, struct slice name, struct slice value);

/* A response is begin, any headers, body, any writes, and end. The server adds the framing and the
 * date, and leaves out the bytes for HEAD, 204 and 304. */
void http_response_begin(struct http_request *request, int status);
void http_response_header(struct http_request *request, struct slice name, struct slice value);
void http_response_body(struct http_request *request, int64_t length);
void http_response_write(struct http_request *request, struct slice bytes);
void http_response_end(struct http_request *request);

/* In place of http_response_body, for a 101 to a request that has an upgrade. The handler writes
 * the Upgrade header, and the server Connection. From here on the client's raw bytes come by
 * on_body and their end by on_body_end, with no limit and no deadline. A pause stays in force.
 * http_response_end closes the connection. */
void http_response_tunnel(struct http_request *request);

/* True while so much waits to be sent that the handler should write no more until on_drain. */
bool http_response_is_congested(const struct http_request *request);

/* Ends a response that cannot be completed, in a way that the client can tell. */
void http_response_abort(struct http_request *request);

/* Whole responses. A problem is an RFC 9457 document with the given detail. */
void http_respond_json(struct http_request *request, int status, const json_t *body);
void http_respond_problem(struct http_request *request, int status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Answers 401, and asks for a bearer token. */
void http_refuse_token(struct http_request *request, const char *detail);

/* For a problem with headers or members of its own: ends a response that has been begun. Takes the
 * reference to members, an object or NULL. */
void http_response_problem(struct http_request *request, const char *detail, json_t *members);

/* Answers 101 for protocol and hands over the connection, or returns -1 if that cannot be sent.
 * Either way the request is gone. The client must have waited for the answer. Only for a server
 * with neither TLS nor HTTP/2. */
int http_response_upgrade(struct http_request *request, const char *protocol);
