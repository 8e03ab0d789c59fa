/* HTTP/2 on one connection: the round of work after each event, its deadlines and its end. */
#include "http/http2.h"

enum {
    MAX_UNSENT_FRAMES = 1000,
    FAREWELL_MS = 1000, /* for a client that does not answer the ping after the first GOAWAY */
};

static uint64_t now_of(const struct http2 *http2)
{
    return uv_now(http2->connection->server->loop);
}

void http2_mark_due(struct http2_stream *stream)
{
    struct http2 *http2 = stream->http2;
    if (!stream->due.owner)
        list_append(&http2->due, &stream->due);
    if (!http2->is_working)
        stream_wake(http2->connection->stream);
}

/* Streams are freed last, since a handler that is told of one may still answer another. */
static void abandon(void *speaker)
{
    struct http2 *http2 = speaker;
    http2->is_working = true;
    LIST_FOR_EACH(stream, &http2->streams, struct http2_stream, node)
        exchange_abandon(&stream->exchange);
}

/* False if the session has failed. */
static bool send_frames(struct http2 *http2)
{
    struct stream *out = http2->connection->stream;
    while (!stream_is_congested(out)) {
        const uint8_t *bytes;
        ssize_t count = nghttp2_session_mem_send(http2->session, &bytes);
        if (count <= 0)
            return count == 0;
        stream_write(out, (struct slice){(const char *)bytes, (size_t)count});
    }
    return nghttp2_session_get_outbound_queue_size(http2->session) <= MAX_UNSENT_FRAMES;
}

static void hang_up(struct http2 *http2, uint32_t code)
{
    nghttp2_session_terminate_session(http2->session, code);
    abandon(http2);
    send_frames(http2);
    http_connection_linger(http2->connection);
}

/* A request may cross the first GOAWAY on the wire. The ping's answer comes after any that did. */
static void announce_farewell(struct http2 *http2)
{
    http2->farewell = HTTP2_ANNOUNCED;
    http2->announced_at = now_of(http2);
    nghttp2_submit_shutdown_notice(http2->session);
    send_frames(http2); /* or the ping would overtake it */
    nghttp2_submit_ping(http2->session, 0, NULL);
}

void http2_name_last_stream(struct http2 *http2)
{
    http2->farewell = HTTP2_LEAVING;
    int32_t last = nghttp2_session_get_last_proc_stream_id(http2->session);
    nghttp2_submit_goaway(http2->session, 0, last, NGHTTP2_NO_ERROR, NULL, 0);
}

static int64_t farewell_patience(const struct http2 *http2)
{
    if (http2->farewell != HTTP2_ANNOUNCED)
        return INT64_MAX;
    return FAREWELL_MS - (int64_t)(now_of(http2) - http2->announced_at);
}

/* Pings do not count as use. A farewell has a deadline of its own. */
static int64_t idle_patience(const struct http2 *http2)
{
    if (http2->streams.first || http2->farewell == HTTP2_ANNOUNCED)
        return INT64_MAX;
    const struct http_server_options *options = &http2->connection->server->options;
    int64_t limit_ms = http2->has_had_stream ? options->keep_alive_ms : options->header_timeout_ms;
    return limit_ms - (int64_t)(now_of(http2) - http2->idle_since);
}

/* Sets the next deadline, and tells the crowd how things stand. */
static void review(struct http2 *http2, bool had_streams)
{
    if (had_streams)
        http2->idle_since = now_of(http2);
    int64_t patience = MIN(idle_patience(http2), farewell_patience(http2));
    bool only_waits = true;
    http2->weight = 0;
    LIST_FOR_EACH(stream, &http2->streams, struct http2_stream, node) {
        int64_t own = http2_stream_patience(stream);
        patience = MIN(patience, own);
        only_waits = only_waits && own != INT64_MAX;
        http2->weight += http2_stream_weigh(stream);
    }

    struct connection *connection = http2->connection;
    if (patience == INT64_MAX)
        timer_stop(connection->deadline);
    else
        timer_start(connection->deadline, patience);
    if (had_streams)
        http_connection_set_waiting(connection, only_waits);
}

static void work(struct http2 *http2)
{
    bool had_streams = http2->streams.first != NULL, is_well = true;
    http2->is_working = true;
    if (http2->connection->server->is_draining && http2->farewell == HTTP2_STAYING)
        announce_farewell(http2);
    do {
        for (struct http2_stream *stream;
             (stream = LIST_FIRST(&http2->due, struct http2_stream, due));)
            http2_stream_attend(stream);
        is_well = send_frames(http2);
    } while (is_well && http2->due.first);
    http2->is_working = false;

    if (!is_well)
        hang_up(http2, NGHTTP2_ENHANCE_YOUR_CALM);
    else if (!nghttp2_session_want_read(http2->session) &&
             !nghttp2_session_want_write(http2->session))
        hang_up(http2, NGHTTP2_NO_ERROR);
    else
        review(http2, had_streams);
}

static size_t on_data(void *speaker, struct slice bytes)
{
    struct http2 *http2 = speaker;
    http2->is_working = true;
    ssize_t r = 0;
    if (bytes.length)
        r = nghttp2_session_mem_recv(http2->session, (const uint8_t *)bytes.data, bytes.length);

    if (r >= 0)
        work(http2);
    else if (r == NGHTTP2_ERR_BAD_CLIENT_MAGIC)
        hang_up(http2, NGHTTP2_PROTOCOL_ERROR);
    else
        hang_up(http2, NGHTTP2_ENHANCE_YOUR_CALM);
    return bytes.length;
}

/* A client that sends no more could not open a window either: it has left. */
static void on_end(void *speaker)
{
    struct http2 *http2 = speaker;
    http_connection_drop(http2->connection);
}

static void on_drain(void *speaker)
{
    work(speaker);
}

static void on_deadline(void *speaker)
{
    struct http2 *http2 = speaker;
    if (farewell_patience(http2) <= 0)
        http2_name_last_stream(http2);
    if (idle_patience(http2) <= 0) {
        hang_up(http2, NGHTTP2_NO_ERROR);
        return;
    }

    LIST_FOR_EACH(stream, &http2->streams, struct http2_stream, node) {
        if (http2_stream_patience(stream) > 0)
            continue;
        /* No other frame can come before a header block has ended. */
        if (stream->state == HTTP2_HEAD) {
            hang_up(http2, NGHTTP2_ENHANCE_YOUR_CALM);
            return;
        }
        http2_stream_time_out(stream);
    }
    work(http2);
}

static void wind_down(void *speaker)
{
    struct http2 *http2 = speaker;
    if (http2->farewell == HTTP2_STAYING)
        announce_farewell(http2);
    stream_wake(http2->connection->stream);
}

static size_t weigh(const void *speaker)
{
    const struct http2 *http2 = speaker;
    return http2->weight;
}

static void release(void *speaker)
{
    struct http2 *http2 = speaker;
    LIST_FOR_EACH(stream, &http2->streams, struct http2_stream, node)
        http2_stream_free(stream);
    nghttp2_session_del(http2->session);
    free(http2);
}

static void *start(struct connection *connection)
{
    struct http2 *http2 = xcalloc(1, sizeof *http2);
    http2->connection = connection;
    http2->session = http2_session_new(http2);
    http2->goodwill = HTTP2_FULL_GOODWILL;
    http2->goodwill_at = http2->idle_since = now_of(http2);
    return http2;
}

const struct http_protocol http2_protocol = {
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
