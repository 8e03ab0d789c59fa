/* Writes responses in HTTP/1.1, and chooses their framing. */
#include "http/http1.h"

/* Up to here, reading a body that nobody wants is cheaper than a new connection. */
enum { MAX_DISCARDED_BODY = 64 * KIB };

static void pause_body(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    stream_pause(connection->stream);
    timer_stop(connection->deadline);
    http_connection_set_waiting(connection, false);
}

static void resume_body(struct exchange *exchange)
{
    stream_resume(exchange->connection->stream);
}

static struct buffer *begin(struct exchange *exchange)
{
    struct buffer *out = stream_output(exchange->connection->stream);
    buffer_append(out, slice_skip(SLICE("HTTP/1.1 "), http1_of(exchange)->probed ? 1 : 0));
    buffer_append_number(out, (uint64_t)exchange->status);
    buffer_append(out, SLICE(" "));
    buffer_append(out, slice_of(http_status_name(exchange->status)));
    buffer_append(out, SLICE("\r\n"));
    return out;
}

static bool next_request_is_in_reach(const struct http1 *http1)
{
    const struct http_body_reader *body = &http1->body;
    if (http_body_is_done(body))
        return true;
    /* A client that waits for 100 Continue may or may not send its body now. */
    return body->framing == HTTP_FRAMED_BY_LENGTH && body->remaining <= MAX_DISCARDED_BODY &&
           !http1->exchange.continue_owed;
}

static void end_head(struct exchange *exchange)
{
    struct http1 *http1 = http1_of(exchange);
    struct connection *connection = exchange->connection;
    bool version_1_0 = http1->reader.head.version_1_0;

    if (exchange->unwritten != HTTP_LENGTH_UNKNOWN) {
        http1->framing = HTTP_FRAMED_BY_LENGTH;
    } else if (version_1_0) {
        http1->framing = HTTP_FRAMED_BY_CLOSE;
        http1->keep_alive = false;
    } else {
        http1->framing = HTTP_FRAMED_BY_CHUNKS;
        buffer_append(exchange->head, SLICE("Transfer-Encoding: chunked\r\n"));
    }

    http1->keep_alive = http1->keep_alive && !exchange->is_refused &&
                        !connection->server->is_draining && next_request_is_in_reach(http1);
    if (!http1->keep_alive)
        buffer_append(exchange->head, SLICE("Connection: close\r\n"));
    else if (version_1_0)
        buffer_append(exchange->head, SLICE("Connection: keep-alive\r\n"));
    stream_write(connection->stream, SLICE("\r\n"));
}

static void write_body(struct exchange *exchange, struct slice bytes)
{
    struct connection *connection = exchange->connection;
    http_body_write(connection->stream, http1_of(exchange)->framing, bytes);
    if (stream_backlog(connection->stream) > CROWD_LIGHT)
        http_connection_weigh(connection);
}

static bool is_congested(const struct exchange *exchange)
{
    return stream_is_congested(exchange->connection->stream);
}

static void end(struct exchange *exchange)
{
    struct http1 *http1 = http1_of(exchange);
    http_body_write_end(exchange->connection->stream, http1->framing);
    http1_end_exchange(http1);
}

static void cut_short(struct exchange *exchange)
{
    struct http1 *http1 = http1_of(exchange);
    struct connection *connection = exchange->connection;
    http1->state = HTTP1_OVER;
    if (http1->framing != HTTP_FRAMED_BY_CLOSE) {
        http_connection_linger(connection);
        return;
    }
    /* An orderly end would pass for the end of the body. */
    stream_flush(connection->stream);
    stream_reset(take_ptr(&connection->stream));
    http_connection_close(connection);
}

const struct exchange_driver http1_driver = {
    .pause = pause_body,
    .resume = resume_body,
    .begin = begin,
    .end_head = end_head,
    .write = write_body,
    .is_congested = is_congested,
    .end = end,
    .abort = cut_short,
};

void http_response_tunnel(struct http_request *request)
{
    struct exchange *exchange = exchange_of(request);
    struct http1 *http1 = http1_of(exchange);
    struct connection *connection = exchange->connection;
    stream_write(connection->stream, SLICE("Connection: Upgrade\r\n\r\n"));
    exchange->body_end_reported = exchange->is_gathered = false;
    exchange->body_limit = INT64_MAX;
    exchange->unwritten = HTTP_LENGTH_UNKNOWN;
    http1->is_tunnel = true;
    http1->keep_alive = false;
    http1->framing = HTTP_FRAMED_BY_CLOSE;
    if (!connection->input_ended)
        http1->body = http_body_start(HTTP_FRAMED_BY_CLOSE, 0);

    /* Brings what the client sent early, or the end of its input. */
    if (!exchange->paused)
        stream_resume(connection->stream);
    stream_wake(connection->stream);
}

int http_response_upgrade(struct http_request *request, const char *protocol)
{
    struct exchange *exchange = exchange_of(request);
    struct connection *connection = exchange->connection;
    struct buffer *out = stream_output(connection->stream);
    buffer_append(out, SLICE("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n"));
    http_append_header(out, SLICE("Upgrade"), slice_of(protocol));
    buffer_append(out, SLICE("\r\n"));
    exchange->status = 101;
    exchange_finish(exchange);

    uint64_t total = stream_sent(connection->stream) + stream_backlog(connection->stream);
    stream_flush(connection->stream);
    bool sent = stream_sent(connection->stream) == total && !connection->input_ended;
    int fd = sent ? stream_detach(take_ptr(&connection->stream)) : -1;
    http_connection_drop(connection);
    return fd;
}
