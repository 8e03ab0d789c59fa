/* exchange.h: one request and its response, as every protocol has them. Only for src/http. */
#pragma once

#include "http/connection.h"
#include "http/head.h"
#include "http/pace.h"

struct exchange {
    struct http_request request;
    struct connection *connection;
    const struct exchange_driver *driver;
    const struct http_request_events *events;
    void *arg;
    char id[HTTP_ID_LENGTH];

    int64_t body_received, body_limit;
    struct pace body_pace;
    bool paused, body_end_reported, continue_owed;
    bool is_gathered; /* the handler keeps the body in memory */
    struct buffer collection;
    void (*collected)(struct http_request *request, struct slice body, void *arg);
    void *collected_arg;

    int status;            /* 0 until the response is begun */
    bool is_refused;       /* the server answers in the handler's place */
    struct buffer presets; /* header lines */
    struct buffer *head;   /* where the response's header lines go, until its body */
    int64_t unwritten;     /* of the body, or HTTP_LENGTH_UNKNOWN */
    int64_t body_sent;

    bool owes_summary;
    int64_t began_us;
    json_t *remarks;
};

/* How a protocol carries out what a handler asks. None may call the handler. */
struct exchange_driver {
    void (*pause)(struct exchange *exchange);
    void (*resume)(struct exchange *exchange);
    struct buffer *(*begin)(struct exchange *exchange); /* returns where header lines go */
    void (*end_head)(struct exchange *exchange);
    void (*write)(struct exchange *exchange, struct slice bytes);
    bool (*is_congested)(const struct exchange *exchange);
    void (*end)(struct exchange *exchange);
    void (*abort)(struct exchange *exchange);
};

static inline struct exchange *exchange_of(const struct http_request *request)
{
    return CONTAINER_OF(request, struct exchange, request);
}

static inline struct pace_rule exchange_pace_rule(const struct exchange *exchange)
{
    const struct http_server_options *options = &exchange->connection->server->options;
    return (struct pace_rule){options->client_timeout_ms, options->least_rate};
}

/* At a request's first byte. Each start needs a finish: the end of the response, or abandon. */
void exchange_start(struct exchange *exchange, struct connection *connection,
                    const struct exchange_driver *driver, struct slice protocol);

/* Gives the request to the server's handler, which may end it at once. Borrows head. */
void exchange_hand_over(struct exchange *exchange, const struct http_head *head,
                        int64_t body_length);

/* Passes on a piece of the body, unless it and what is known to follow pass the limit. */
void exchange_take_body(struct exchange *exchange, struct slice bytes, int64_t following);
void exchange_end_body(struct exchange *exchange);

/* The milliseconds that the client has left to send more of the body. */
int64_t exchange_await_body(struct exchange *exchange);

/* The memory that is held for a body that has not ended. */
static inline size_t exchange_weigh(const struct exchange *exchange)
{
    bool is_held = exchange->is_gathered && !exchange->body_end_reported;
    return is_held ? (size_t)exchange->body_received : 0;
}

/* These answer in the handler's place, or cut short the response that it has begun. */
void exchange_refuse(struct exchange *exchange, int status, const char *detail);
void exchange_refuse_malformed(struct exchange *exchange, int code, const struct error *err);
void exchange_refuse_large_body(struct exchange *exchange);
void exchange_refuse_slow_head(struct exchange *exchange);
void exchange_refuse_slow_body(struct exchange *exchange);

/* Both do nothing the second time. abandon tells the handler, if there is one. */
void exchange_finish(struct exchange *exchange);
void exchange_abandon(struct exchange *exchange);
