/* Writes responses, and chooses their framing. */
#include "http/connection.h"

/* Up to here, reading a body that nobody wants is cheaper than a new connection. */
enum { MAX_DISCARDED_BODY = 64 * KIB };

void http_response_begin(struct http_request *request, int status)
{
    struct connection *connection = connection_of(request);
    struct buffer *out = stream_output(connection->stream);
    connection->exchange.status = status;

    buffer_append(out, slice_skip(SLICE("HTTP/1.1 "), connection->exchange.probed ? 1 : 0));
    buffer_append_number(out, (uint64_t)status);
    buffer_append(out, SLICE(" "));
    buffer_append(out, slice_of(http_status_name(status)));
    buffer_append(out, SLICE("\r\nDate: "));
    buffer_append(out, http_server_date(connection->server));
    if (request->id.length) {
        buffer_append(out, SLICE("\r\nKaon-Request-Id: "));
        buffer_append(out, request->id);
    }
    buffer_append(out, SLICE("\r\n"));
}

void http_response_header(struct http_request *request, struct slice name, struct slice value)
{
    http_append_header(stream_output(connection_of(request)->stream), name, value);
}

static bool next_request_is_in_reach(const struct exchange *exchange)
{
    const struct http_body_reader *body = &exchange->body;
    if (http_body_is_done(body))
        return true;
    /* A client that waits for 100 Continue may or may not send its body now. */
    return body->framing == HTTP_FRAMED_BY_LENGTH && body->remaining <= MAX_DISCARDED_BODY &&
           !exchange->continue_owed;
}

void http_response_body(struct http_request *request, int64_t length)
{
    struct connection *connection = connection_of(request);
    struct exchange *exchange = &connection->exchange;
    struct buffer *out = stream_output(connection->stream);
    bool version_1_0 = connection->reader.head.version_1_0;
    bool has_no_length = exchange->status == 204 || exchange->status == 304;

    exchange->bodiless = has_no_length || slice_equal(request->method, SLICE("HEAD"));
    if (length != HTTP_LENGTH_UNKNOWN && !has_no_length)
        http_append_number_header(out, SLICE("Content-Length"), length);

    if (exchange->bodiless || length != HTTP_LENGTH_UNKNOWN) {
        exchange->framing = HTTP_FRAMED_BY_LENGTH;
        exchange->unwritten = exchange->bodiless ? 0 : length;
    } else if (version_1_0) {
        exchange->framing = HTTP_FRAMED_BY_CLOSE;
        exchange->keep_alive = false;
    } else {
        exchange->framing = HTTP_FRAMED_BY_CHUNKS;
        buffer_append(out, SLICE("Transfer-Encoding: chunked\r\n"));
    }

    exchange->keep_alive = exchange->keep_alive && !connection->server->is_draining &&
                           next_request_is_in_reach(exchange);
    if (!exchange->keep_alive)
        buffer_append(out, SLICE("Connection: close\r\n"));
    else if (version_1_0)
        buffer_append(out, SLICE("Connection: keep-alive\r\n"));
    stream_write(connection->stream, SLICE("\r\n"));
}

void http_response_write(struct http_request *request, struct slice bytes)
{
    struct connection *connection = connection_of(request);
    struct exchange *exchange = &connection->exchange;
    if (exchange->framing == HTTP_FRAMED_BY_LENGTH) {
        bytes.length = MIN(bytes.length, (size_t)exchange->unwritten);
        exchange->unwritten -= (int64_t)bytes.length;
    }
    http_body_write(connection->stream, exchange->framing, bytes);
}

void http_response_end(struct http_request *request)
{
    struct connection *connection = connection_of(request);
    if (connection->exchange.unwritten > 0) {
        http_response_abort(request);
        return;
    }
    http_body_write_end(connection->stream, connection->exchange.framing);
    connection_end_exchange(connection);
}

bool http_response_is_congested(const struct http_request *request)
{
    return stream_is_congested(connection_of(request)->stream);
}

void http_response_abort(struct http_request *request)
{
    struct connection *connection = connection_of(request);
    if (connection->exchange.framing != HTTP_FRAMED_BY_CLOSE) {
        connection_linger(connection);
        return;
    }
    /* An orderly end would pass for the end of the body. */
    stream_flush(connection->stream);
    stream_reset(take_ptr(&connection->stream));
    http_connection_close(connection);
}

static void end_with_json(struct http_request *request, struct slice type, const json_t *body)
{
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, body);
    buffer_append_byte(&text, '\n');
    http_response_header(request, SLICE("Content-Type"), type);
    http_response_body(request, (int64_t)text.length);
    http_response_write(request, buffer_slice(&text));
    http_response_end(request);
}

void http_respond_json(struct http_request *request, int status, const json_t *body)
{
    http_response_begin(request, status);
    end_with_json(request, SLICE("application/json"), body);
}

void http_response_problem(struct http_request *request, const char *detail, json_t *members)
{
    int status = connection_of(request)->exchange.status;
    AUTO_JSON json_t *problem =
        json_pack("{s:s, s:s, s:i, s:o}", "type", "about:blank", "title", http_status_name(status),
                  "status", status, "detail", json_text(slice_of(detail)));
    if (members)
        json_object_update_new(problem, members);
    end_with_json(request, SLICE("application/problem+json"), problem);
}

void http_respond_problem(struct http_request *request, int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *detail = xvasprintf(format, args);
    va_end(args);
    http_response_begin(request, status);
    http_response_problem(request, detail, NULL);
}

int http_response_upgrade(struct http_request *request, const char *protocol)
{
    struct connection *connection = connection_of(request);
    struct buffer *out = stream_output(connection->stream);
    buffer_append(out, SLICE("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n"));
    http_append_header(out, SLICE("Upgrade"), slice_of(protocol));
    buffer_append(out, SLICE("\r\n"));

    uint64_t total = stream_sent(connection->stream) + stream_backlog(connection->stream);
    stream_flush(connection->stream);
    bool sent = stream_sent(connection->stream) == total && !connection->input_ended;
    int fd = sent ? stream_detach(take_ptr(&connection->stream)) : -1;
    http_connection_close(connection);
    return fd;
}
