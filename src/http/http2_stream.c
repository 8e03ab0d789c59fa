/* One stream of HTTP/2: a request on its way to a handler, and the response on its way back. */
#include "http/http2.h"

enum { CONGESTED_SIZE = 64 * KIB, DISCARD_MS = 5000 };

static struct http2_stream *stream_of(const struct exchange *exchange)
{
    return CONTAINER_OF(exchange, struct http2_stream, exchange);
}

static void follow_demand(struct exchange *exchange)
{
    http2_mark_due(stream_of(exchange));
}

static struct buffer *begin(struct exchange *exchange)
{
    struct buffer *head = &stream_of(exchange)->head;
    http_append_number_header(head, SLICE(":status"), exchange->status);
    return head;
}

static void end_head(struct exchange *exchange)
{
    struct http2_stream *stream = stream_of(exchange);
    stream->head_is_whole = true;
    http2_mark_due(stream);
}

static void write_body(struct exchange *exchange, struct slice bytes)
{
    struct http2_stream *stream = stream_of(exchange);
    buffer_append(&stream->output.buffer, bytes);
    if (spool_bytes(&stream->output).length >= CONGESTED_SIZE)
        stream->is_congested = true;
    http2_mark_due(stream);
}

static bool is_congested(const struct exchange *exchange)
{
    return stream_of(exchange)->is_congested;
}

static void end(struct exchange *exchange)
{
    struct http2_stream *stream = stream_of(exchange);
    stream->state = HTTP2_ANSWERED;
    http2_mark_due(stream);
}

static void cut_short(struct exchange *exchange)
{
    struct http2_stream *stream = stream_of(exchange);
    stream->state = HTTP2_ABORTED;
    http2_mark_due(stream);
}

static const struct exchange_driver driver = {
    .pause = follow_demand,
    .resume = follow_demand,
    .begin = begin,
    .end_head = end_head,
    .write = write_body,
    .is_congested = is_congested,
    .end = end,
    .abort = cut_short,
};

struct http2_stream *http2_stream_new(struct http2 *http2, int32_t id)
{
    struct http2_stream *stream = xcalloc(1, sizeof *stream);
    stream->http2 = http2;
    stream->id = id;
    stream->since = uv_now(http2->connection->server->loop);
    list_append(&http2->streams, &stream->node);
    http2->has_had_stream = true;
    exchange_start(&stream->exchange, http2->connection, &driver, SLICE("HTTP/2"));
    return stream;
}

void http2_stream_free(struct http2_stream *stream)
{
    exchange_abandon(&stream->exchange);
    list_remove(&stream->node);
    list_remove(&stream->due);
    http2_fields_release(&stream->fields);
    http_head_release(&stream->reader);
    buffer_release(&stream->input);
    buffer_release(&stream->head);
    buffer_release(&stream->output.buffer);
    free(stream);
}

size_t http2_stream_weigh(const struct http2_stream *stream)
{
    size_t of_fields = stream->state == HTTP2_HEAD ? http2_fields_weigh(&stream->fields) : 0;
    return sizeof *stream + of_fields + stream->reader.text.capacity + stream->input.capacity +
           stream->output.buffer.capacity + exchange_weigh(&stream->exchange);
}

static void reset(struct http2_stream *stream, uint32_t code)
{
    stream->state = HTTP2_RESET;
    nghttp2_submit_rst_stream(stream->http2->session, 0, stream->id, code);
}

/* A reset at once is allowed, but some clients, curl among them, would lose the response by it. */
void http2_stream_discard_rest(struct http2_stream *stream)
{
    stream->state = HTTP2_DISCARDING;
    stream->since = uv_now(stream->http2->connection->server->loop);
    http2_mark_due(stream);
}

static void hand_to_handler(struct http2_stream *stream)
{
    struct error err;
    int r = http2_fields_read(&stream->fields, &stream->reader, &err);
    http2_fields_release(&stream->fields);
    stream->state = HTTP2_SERVING;

    /* nghttp2 holds the body to any length that is declared. */
    const struct http_head *head = &stream->reader.head;
    if (r < 0)
        exchange_refuse_malformed(&stream->exchange, r, &err);
    else
        exchange_hand_over(&stream->exchange, head, stream->has_body ? head->content_length : 0);
}

static bool wants_body(const struct http2_stream *stream)
{
    const struct exchange *exchange = &stream->exchange;
    return stream->state == HTTP2_SERVING && !exchange->paused && !exchange->body_end_reported;
}

static void ask_for_body(struct http2_stream *stream)
{
    AUTO_BUFFER struct buffer fields = {0};
    http2_fields_of_response(SLICE(":status: 100\r\n"), &fields);
    nghttp2_submit_headers(stream->http2->session, 0, stream->id, NULL, (void *)fields.data, 1,
                           NULL);
    stream->exchange.continue_owed = false;
}

static void pass_body(struct http2_stream *stream)
{
    struct exchange *exchange = &stream->exchange;
    if (stream->input.length && (wants_body(stream) || stream->state > HTTP2_SERVING)) {
        AUTO_BUFFER struct buffer bytes = stream->input;
        stream->input = (struct buffer){0};
        nghttp2_session_consume_stream(stream->http2->session, stream->id, bytes.length);
        if (wants_body(stream))
            exchange_take_body(exchange, buffer_slice(&bytes), 0);
    }
    if (!wants_body(stream))
        return;
    if (stream->input_ended)
        exchange_end_body(exchange);
    else if (exchange->continue_owed && !exchange->status)
        ask_for_body(stream);
}

/* Says how much there is. http2_frames.c then writes it straight from the spool. */
static ssize_t measure_output(nghttp2_session *session, int32_t id, uint8_t *unused, size_t room,
                              uint32_t *flags, nghttp2_data_source *source, void *arg)
{
    (void)session;
    (void)id;
    (void)unused;
    (void)arg;
    const struct http2_stream *stream = source->ptr;
    size_t length = spool_bytes(&stream->output).length;
    if (length == 0 && stream->state == HTTP2_ABORTED)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if (length == 0 && stream->state != HTTP2_ANSWERED)
        return NGHTTP2_ERR_DEFERRED;

    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (length <= room && stream->state == HTTP2_ANSWERED)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)MIN(length, room);
}

static void submit_head(struct http2_stream *stream)
{
    AUTO_BUFFER struct buffer fields = {0};
    http2_fields_of_response(buffer_slice(&stream->head), &fields);
    nghttp2_data_provider body = {.source.ptr = stream, .read_callback = measure_output};
    bool is_empty = stream->state == HTTP2_ANSWERED && spool_bytes(&stream->output).length == 0;
    nghttp2_submit_response(stream->http2->session, stream->id, (void *)fields.data,
                            fields.length / sizeof(nghttp2_nv), is_empty ? NULL : &body);
    buffer_release(&stream->head);
    stream->head_is_submitted = true;
}

static void pass_response(struct http2_stream *stream)
{
    struct exchange *exchange = &stream->exchange;
    if (stream->is_congested && spool_bytes(&stream->output).length == 0) {
        stream->is_congested = false;
        if (exchange->events->on_drain)
            exchange->events->on_drain(exchange->arg);
    }

    if (stream->state == HTTP2_ABORTED && !stream->head_is_whole)
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    else if (stream->head_is_submitted)
        nghttp2_session_resume_data(stream->http2->session, stream->id);
    else if (stream->head_is_whole)
        submit_head(stream);
}

void http2_stream_attend(struct http2_stream *stream)
{
    list_remove(&stream->due);
    if (stream->is_closed) {
        http2_stream_free(stream);
        return;
    }
    if (stream->state == HTTP2_ASKED)
        hand_to_handler(stream);
    pass_body(stream);
    if (stream->state < HTTP2_DISCARDING)
        pass_response(stream);
}

/* While the socket is full, the connection as a whole has a pace to keep. */
static int64_t await_window(struct http2_stream *stream, uint64_t now)
{
    bool has_output = spool_bytes(&stream->output).length > 0 || stream->state > HTTP2_SERVING;
    if (has_output && !stream_is_congested(stream->http2->connection->stream))
        return pace_wait(&stream->output_pace, exchange_pace_rule(&stream->exchange), now);
    pace_stop(&stream->output_pace);
    return INT64_MAX;
}

int64_t http2_stream_patience(struct http2_stream *stream)
{
    const struct http_server *server = stream->http2->connection->server;
    uint64_t now = uv_now(server->loop);
    if (stream->state == HTTP2_HEAD)
        return server->options.header_timeout_ms - (int64_t)(now - stream->since);
    if (stream->state == HTTP2_DISCARDING)
        return DISCARD_MS - (int64_t)(now - stream->since);
    int64_t for_window = await_window(stream, now);
    return wants_body(stream) ? MIN(exchange_await_body(&stream->exchange), for_window)
                              : for_window;
}

void http2_stream_time_out(struct http2_stream *stream)
{
    pace_stop(&stream->output_pace);
    if (wants_body(stream) && !stream->exchange.status) {
        exchange_refuse_slow_body(&stream->exchange);
        return;
    }
    exchange_abandon(&stream->exchange);
    reset(stream, stream->state == HTTP2_DISCARDING ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
}
