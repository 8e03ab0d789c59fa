/* HTTP/1.1 on one connection: its requests in turn, and their deadlines. */
#include "http/http1.h"

static const struct http_server_options *options_of(const struct http1 *http1)
{
    return &http1->connection->server->options;
}

static void enter(struct http1 *http1, enum http1_state state, int64_t deadline_ms)
{
    http1->state = state;
    timer_start(http1->connection->deadline, deadline_ms);
}

static void linger(struct http1 *http1)
{
    http1->state = HTTP1_OVER;
    http_connection_linger(http1->connection);
}

static void await_request(struct http1 *http1)
{
    struct connection *connection = http1->connection;
    if (stream_is_congested(connection->stream)) {
        http1->state = HTTP1_SENDING;
        timer_stop(connection->deadline);
        stream_pause(connection->stream);
        return;
    }
    if (stream_is_enciphered(connection->stream))
        http_head_release(&http1->reader); /* An idle cipher is heavy enough by itself. */
    http_head_start(&http1->reader, HTTP_HEAD_OF_REQUEST);
    stream_resume(connection->stream);
    enter(http1, HTTP1_IDLE, options_of(http1)->keep_alive_ms);
}

void http1_end_exchange(struct http1 *http1)
{
    struct connection *connection = http1->connection;
    http_connection_set_waiting(connection, true);
    if (!http1->keep_alive || connection->input_ended) {
        linger(http1);
    } else if (http_body_is_done(&http1->body)) {
        await_request(http1);
    } else {
        stream_resume(connection->stream);
        enter(http1, HTTP1_DISCARDING, options_of(http1)->client_timeout_ms);
    }
}

static void begin_exchange(struct http1 *http1)
{
    exchange_start(&http1->exchange, http1->connection, &http1_driver, SLICE("HTTP/1.1"));
    http1->body = (struct http_body_reader){0};
    http1->framing = HTTP_FRAMED_BY_LENGTH;
    http1->keep_alive = http1->is_tunnel = http1->probed = false;
    enter(http1, HTTP1_HEAD, options_of(http1)->header_timeout_ms);
}

static void await_body(struct http1 *http1)
{
    struct connection *connection = http1->connection;
    struct exchange *exchange = &http1->exchange;
    if (exchange->continue_owed && !exchange->status) {
        stream_write(connection->stream, SLICE("HTTP/1.1 100 Continue\r\n\r\n"));
        exchange->continue_owed = false;
    }
    timer_start(connection->deadline, exchange_await_body(exchange));
    http_connection_set_waiting(connection, true);
}

/* Does what the handler's wish for more of the body calls for. */
static void follow_demand(struct http1 *http1)
{
    struct exchange *exchange = &http1->exchange;
    if (http1->state != HTTP1_SERVING || exchange->paused)
        return;

    if (!http_body_is_done(&http1->body)) {
        if (!http1->is_tunnel)
            await_body(http1);
    } else if (!exchange->body_end_reported) {
        timer_stop(http1->connection->deadline);
        http_connection_set_waiting(http1->connection, false);
        exchange_end_body(exchange);
    }
}

static void hand_to_handler(struct http1 *http1)
{
    const struct http_head *head = &http1->reader.head;
    struct http_request *request = &http1->exchange.request;
    int64_t length = head->chunked ? HTTP_LENGTH_UNKNOWN : MAX(head->content_length, 0);
    if (head->version_1_0)
        request->protocol = SLICE("HTTP/1.0");
    else if (head->upgrades && length == 0)
        request->upgrade = http_header_find(head->headers, head->header_count, SLICE("upgrade"));
    http1->body =
        http_body_start(head->chunked ? HTTP_FRAMED_BY_CHUNKS : HTTP_FRAMED_BY_LENGTH, length);
    http1->keep_alive = head->keep_alive;

    http1->state = HTTP1_SERVING;
    timer_stop(http1->connection->deadline);
    http_connection_set_waiting(http1->connection, false);
    exchange_hand_over(&http1->exchange, head, length);
    follow_demand(http1);
}

static void read_head(struct http1 *http1, struct slice *input)
{
    struct error err;
    int r = http_head_read(&http1->reader, input, &err);
    /* Chunks are passed on as they come, but no handler need start on a request already lost. */
    if (r == 0 && http1->reader.complete && http1->reader.head.chunked)
        r = http_body_check(http_body_start(HTTP_FRAMED_BY_CHUNKS, 0), *input, &err);
    if (r < 0)
        exchange_refuse_malformed(&http1->exchange, r, &err);
    else if (http1->reader.complete)
        hand_to_handler(http1);
}

static void read_idle(struct http1 *http1, struct slice *input)
{
    /* Some clients add an empty line after a body. */
    while (input->length && (input->data[0] == '\r' || input->data[0] == '\n'))
        *input = slice_skip(*input, 1);
    if (input->length)
        begin_exchange(http1);
}

static void read_body(struct http1 *http1, struct slice *input)
{
    struct exchange *exchange = &http1->exchange;
    if (exchange->body_end_reported) {
        if (input->length)
            stream_pause(http1->connection->stream); /* The next request waits for its turn. */
        return;
    }

    struct slice data;
    struct error err;
    int r = http_body_read(&http1->body, input, &data, &err);
    if (r < 0) {
        exchange_refuse_malformed(exchange, r, &err);
        return;
    }
    exchange_take_body(exchange, data, http1->is_tunnel ? 0 : http1->body.remaining);
    follow_demand(http1);
}

static void discard_body(struct http1 *http1, struct slice *input)
{
    struct slice data;
    struct error err;
    if (http_body_read(&http1->body, input, &data, &err) < 0)
        linger(http1);
    else if (http_body_is_done(&http1->body))
        await_request(http1);
}

static size_t on_data(void *speaker, struct slice bytes)
{
    struct http1 *http1 = speaker;
    struct slice input = bytes;
    if (http1->state == HTTP1_IDLE)
        read_idle(http1, &input);

    if (http1->state == HTTP1_HEAD)
        read_head(http1, &input);
    else if (http1->state == HTTP1_SERVING)
        read_body(http1, &input);
    else if (http1->state == HTTP1_DISCARDING)
        discard_body(http1, &input);
    return bytes.length - input.length;
}

/* A client that has left and one that has only finished sending look the same until we write. All
 * responses start with the same letter, so that can go now: the first kind answers with a reset. */
static void probe(struct http1 *http1)
{
    if (http1->exchange.status)
        return;
    stream_write(http1->connection->stream, SLICE("H"));
    http1->probed = true;
}

static void note_half_close(struct http1 *http1)
{
    struct exchange *exchange = &http1->exchange;
    probe(http1);
    if (exchange->events->on_half_close)
        exchange->events->on_half_close(exchange->arg);
}

static void end_tunnel_input(struct http1 *http1)
{
    http1->body.state = HTTP_BODY_DONE;
    follow_demand(http1);
}

static void hang_up(struct http1 *http1)
{
    if (stream_backlog(http1->connection->stream) > 0)
        linger(http1); /* It still reads its answer. */
    else
        http_connection_drop(http1->connection);
}

static void on_end(void *speaker)
{
    struct http1 *http1 = speaker;
    bool serving = http1->state == HTTP1_SERVING;
    if (serving && http1->is_tunnel)
        end_tunnel_input(http1);
    else if (serving && http_body_is_done(&http1->body))
        note_half_close(http1);
    else if (serving || http1->state == HTTP1_HEAD)
        exchange_refuse(&http1->exchange, 400, "malformed request: it ends before it is complete");
    else
        hang_up(http1);
}

static void on_drain(void *speaker)
{
    struct http1 *http1 = speaker;
    struct exchange *exchange = &http1->exchange;
    if (http1->state == HTTP1_SENDING)
        await_request(http1);
    else if (http1->state == HTTP1_SERVING && exchange->events->on_drain)
        exchange->events->on_drain(exchange->arg);
}

static void on_deadline(void *speaker)
{
    struct http1 *http1 = speaker;
    if (http1->state == HTTP1_HEAD) {
        exchange_refuse_slow_head(&http1->exchange);
    } else if (http1->state == HTTP1_SERVING) {
        exchange_refuse_slow_body(&http1->exchange);
    } else {
        stream_shutdown(http1->connection->stream); /* Over TLS, an end has to be said. */
        stream_flush(http1->connection->stream);
        hang_up(http1);
    }
}

static void wind_down(void *speaker)
{
    struct http1 *http1 = speaker;
    if (http1->state == HTTP1_IDLE)
        timer_start_by(http1->connection->deadline, options_of(http1)->keep_alive_ms);
}

static void abandon(void *speaker)
{
    struct http1 *http1 = speaker;
    exchange_abandon(&http1->exchange);
    http1->state = HTTP1_OVER;
}

static size_t weigh(const void *speaker)
{
    const struct http1 *http1 = speaker;
    return http1->reader.text.capacity + exchange_weigh(&http1->exchange);
}

static void release(void *speaker)
{
    struct http1 *http1 = speaker;
    http_head_release(&http1->reader);
    free(http1);
}

/* The deadline of the opening runs on, until a request begins. */
static void *start(struct connection *connection)
{
    struct http1 *http1 = xcalloc(1, sizeof *http1);
    http1->connection = connection;
    http1->reader.is_roomy = options_of(http1)->takes_roomy_heads;
    http_head_start(&http1->reader, HTTP_HEAD_OF_REQUEST);
    return http1;
}

const struct http_protocol http1_protocol = {
    .start = start,
    .on_data = on_data,
    .on_end = on_end,
    .on_drain = on_drain,
    .on_deadline = on_deadline,
    .wind_down = wind_down,
    .abandon = abandon,
    .weigh = weigh,
    .release = release,
};
