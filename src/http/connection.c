/* The life of one client's connection: its requests in turn, its deadlines and its end. */
#include "http/connection.h"

#include "base/text.h"
#include "base/units.h"

enum { LINGER_SILENCE_MS = 5000, LINGER_TOTAL_MS = 30000 };

static const struct http_request_events no_events;

static void enter(struct connection *connection, enum connection_state state, int64_t deadline_ms)
{
    connection->state = state;
    timer_start(connection->deadline, deadline_ms);
}

void http_connection_close(struct connection *connection)
{
    stream_free(take_ptr(&connection->stream));
    enter(connection, CONNECTION_CLOSED, 0);
}

void connection_linger(struct connection *connection)
{
    connection->linger_until = uv_now(connection->server->loop) + LINGER_TOTAL_MS;
    stream_shutdown(connection->stream);
    stream_resume(connection->stream);
    enter(connection, CONNECTION_LINGERING, LINGER_SILENCE_MS);
}

static void await_request(struct connection *connection)
{
    if (stream_is_congested(connection->stream)) {
        connection->state = CONNECTION_SENDING;
        timer_stop(connection->deadline);
        stream_pause(connection->stream);
        return;
    }
    http_head_start(&connection->reader, HTTP_HEAD_OF_REQUEST);
    stream_resume(connection->stream);
    enter(connection, CONNECTION_IDLE, connection->server->options.keep_alive_ms);
}

void connection_end_exchange(struct connection *connection)
{
    buffer_release(&connection->collection);
    if (!connection->exchange.keep_alive || connection->input_ended) {
        connection_linger(connection);
    } else if (http_body_is_done(&connection->exchange.body)) {
        await_request(connection);
    } else {
        stream_resume(connection->stream);
        enter(connection, CONNECTION_DISCARDING, connection->server->options.client_timeout_ms);
    }
}

/* Takes the request from its handler, if it has one. */
static void abort_handler(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    const struct http_request_events *events = exchange->events;
    exchange->events = &no_events;
    if (connection->state == CONNECTION_SERVING && events->on_abort)
        events->on_abort(exchange->arg);
}

static void drop(struct connection *connection)
{
    abort_handler(connection);
    http_connection_close(connection);
}

/* Answers in the handler's place, and ends the connection. */
static void refuse(struct connection *connection, int status, const char *detail)
{
    struct http_request *request = &connection->exchange.request;
    abort_handler(connection);
    if (connection->exchange.status) {
        http_response_abort(request);
        return;
    }
    connection->exchange.keep_alive = false;
    http_response_begin(request, status);
    if (connection->server->options.serves_calls && (status == 413 || status == 431))
        http_response_header(request, SLICE("Kaon-Error"), SLICE("too-large"));
    http_response_problem(request, detail, NULL);
}

static void refuse_malformed(struct connection *connection, int code, const struct error *err)
{
    AUTO_FREE char *detail =
        xasprintf("%s request: %s", code == -E2BIG ? "oversized" : "malformed", err->message);
    refuse(connection, code == -E2BIG ? 431 : 400, detail);
}

void connection_refuse_large_body(struct connection *connection)
{
    int64_t limit = connection->exchange.body_limit;
    AUTO_FREE char *detail =
        xasprintf("the request's body is larger than the limit of %s (%lld bytes)",
                  size_format(limit).text, (long long)limit);
    refuse(connection, 413, detail);
}

static void begin_exchange(struct connection *connection)
{
    struct http_server *server = connection->server;
    connection->exchange = (struct exchange){
        .request.peer = slice_of(connection->peer),
        .events = &no_events,
        .body_limit = INT64_MAX,
    };
    if (server->options.serves_calls) {
        http_server_make_id(server, connection->id);
        connection->exchange.request.id = (struct slice){connection->id, HTTP_ID_LENGTH};
    }
    enter(connection, CONNECTION_HEAD, server->options.header_timeout_ms);
}

/* Does what the handler's wish for more of the body calls for. */
static void follow_demand(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    if (connection->state != CONNECTION_SERVING || exchange->paused)
        return;

    if (!http_body_is_done(&exchange->body)) {
        if (exchange->continue_owed && !exchange->status) {
            stream_write(connection->stream, SLICE("HTTP/1.1 100 Continue\r\n\r\n"));
            exchange->continue_owed = false;
        }
        timer_start(connection->deadline, connection->server->options.client_timeout_ms);
    } else if (!exchange->body_end_reported) {
        exchange->body_end_reported = true;
        timer_stop(connection->deadline);
        if (exchange->events->on_body_end)
            exchange->events->on_body_end(exchange->arg);
    }
}

static void hand_to_handler(struct connection *connection)
{
    const struct http_head *head = &connection->reader.head;
    struct exchange *exchange = &connection->exchange;
    struct http_request *request = &exchange->request;

    request->method = head->method;
    request->path = head->path;
    request->query = head->query;
    request->host = head->host;
    request->headers = head->headers;
    request->header_count = head->header_count;
    request->body_length = head->chunked ? HTTP_LENGTH_UNKNOWN : MAX(head->content_length, 0);
    exchange->body = http_body_start(head->chunked ? HTTP_FRAMED_BY_CHUNKS : HTTP_FRAMED_BY_LENGTH,
                                     request->body_length);
    exchange->keep_alive = head->keep_alive;
    exchange->continue_owed = head->expects_continue;

    connection->state = CONNECTION_SERVING;
    timer_stop(connection->deadline);
    connection->server->options.on_request(request, connection->server->options.arg);
    follow_demand(connection);
}

static void read_head(struct connection *connection, struct slice *input)
{
    struct error err;
    int r = http_head_read(&connection->reader, input, &err);
    if (r < 0)
        refuse_malformed(connection, r, &err);
    else if (connection->reader.complete)
        hand_to_handler(connection);
}

static void read_idle(struct connection *connection, struct slice *input)
{
    /* Some clients add an empty line after a body. */
    while (input->length && (input->data[0] == '\r' || input->data[0] == '\n'))
        *input = slice_skip(*input, 1);
    if (input->length)
        begin_exchange(connection);
}

static void read_body(struct connection *connection, struct slice *input)
{
    struct exchange *exchange = &connection->exchange;
    if (exchange->body_end_reported) {
        if (input->length)
            stream_pause(connection->stream); /* The next request waits for its turn. */
        return;
    }

    struct slice data;
    struct error err;
    int r = http_body_read(&exchange->body, input, &data, &err);
    if (r < 0) {
        refuse_malformed(connection, r, &err);
        return;
    }
    exchange->body_received += (int64_t)data.length;
    if (exchange->body.remaining > exchange->body_limit - exchange->body_received) {
        connection_refuse_large_body(connection);
        return;
    }
    if (data.length && exchange->events->on_body)
        exchange->events->on_body(data, exchange->arg);
    follow_demand(connection);
}

static void discard_body(struct connection *connection, struct slice *input)
{
    struct slice data;
    struct error err;
    if (http_body_read(&connection->exchange.body, input, &data, &err) < 0)
        connection_linger(connection);
    else if (http_body_is_done(&connection->exchange.body))
        await_request(connection);
}

static void discard_all(struct connection *connection, struct slice *input)
{
    *input = slice_skip(*input, input->length);
    if (uv_now(connection->server->loop) < connection->linger_until)
        timer_start(connection->deadline, LINGER_SILENCE_MS);
}

static size_t on_data(struct slice bytes, void *arg)
{
    struct connection *connection = arg;
    struct slice input = bytes;
    if (connection->state == CONNECTION_IDLE)
        read_idle(connection, &input);

    if (connection->state == CONNECTION_HEAD)
        read_head(connection, &input);
    else if (connection->state == CONNECTION_SERVING)
        read_body(connection, &input);
    else if (connection->state == CONNECTION_DISCARDING)
        discard_body(connection, &input);
    else if (connection->state == CONNECTION_LINGERING)
        discard_all(connection, &input);
    return bytes.length - input.length;
}

/* A client that has left and one that has only finished sending look the same until we write. All
 * responses start with the same letter, so that can go now: the first kind answers with a reset. */
static void probe(struct connection *connection)
{
    if (connection->exchange.status)
        return;
    stream_write(connection->stream, SLICE("H"));
    connection->exchange.probed = true;
}

static void note_half_close(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    probe(connection);
    if (exchange->events->on_half_close)
        exchange->events->on_half_close(exchange->arg);
}

static void on_end(int error, void *arg)
{
    struct connection *connection = arg;
    bool serving = connection->state == CONNECTION_SERVING;
    connection->input_ended = true;

    if (error < 0)
        drop(connection);
    else if (serving && http_body_is_done(&connection->exchange.body))
        note_half_close(connection);
    else if (serving || connection->state == CONNECTION_HEAD)
        refuse(connection, 400, "malformed request: it ends before it is complete");
    else if (stream_backlog(connection->stream) > 0)
        connection_linger(connection);
    else
        http_connection_close(connection);
}

static void on_drain(void *arg)
{
    struct connection *connection = arg;
    struct exchange *exchange = &connection->exchange;
    if (connection->state == CONNECTION_SENDING)
        await_request(connection);
    else if (connection->state == CONNECTION_SERVING && exchange->events->on_drain)
        exchange->events->on_drain(exchange->arg);
}

static void on_broken(void *arg)
{
    drop(arg);
}

static void refuse_slow(struct connection *connection, const char *what, int64_t limit_ms)
{
    AUTO_FREE char *detail = xasprintf("%s %s", what, duration_format(limit_ms).text);
    refuse(connection, 408, detail);
}

static void destroy(struct connection *connection)
{
    if (connection->ticket)
        connection->server->options.dismiss(connection->ticket);
    list_remove(&connection->node);
    timer_free(connection->deadline);
    http_head_release(&connection->reader);
    buffer_release(&connection->collection);
    free(connection->note);
    free(connection);
}

static void on_deadline(void *arg)
{
    struct connection *connection = arg;
    const struct http_server_options *options = &connection->server->options;

    if (connection->state == CONNECTION_CLOSED)
        destroy(connection);
    else if (connection->state == CONNECTION_HEAD)
        refuse_slow(connection, "the request's head took more than", options->header_timeout_ms);
    else if (connection->state == CONNECTION_SERVING)
        refuse_slow(connection, "the request's body stalled for", options->client_timeout_ms);
    else if (stream_backlog(connection->stream) > 0)
        timer_start(connection->deadline, LINGER_SILENCE_MS); /* It still reads its answer. */
    else
        http_connection_close(connection);
}

void connection_start(struct http_server *server, int fd, const char *peer)
{
    static const struct stream_events events = {on_data, on_end, on_drain, on_broken};

    const struct http_server_options *options = &server->options;
    void *ticket = options->admit ? options->admit(fd, options->arg) : NULL;
    if (options->admit && !ticket) {
        close(fd);
        return;
    }

    struct connection *connection = xcalloc(1, sizeof *connection);
    connection->server = server;
    list_append(&server->connections, &connection->node);
    connection->ticket = ticket;
    connection->stream =
        stream_new(server->loop, fd, server->options.client_timeout_ms, &events, connection);
    connection->deadline = timer_new(server->loop, on_deadline, connection);
    connection->exchange.events = &no_events;
    text_copy(connection->peer, sizeof connection->peer, peer);
    connection->reader.is_roomy = options->takes_roomy_heads;
    http_head_start(&connection->reader, HTTP_HEAD_OF_REQUEST);
    enter(connection, CONNECTION_IDLE, server->options.header_timeout_ms);
}
