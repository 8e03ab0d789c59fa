/* What nghttp2 tells us of frames, and the limits on those that ask for nothing. */
#include <sys/mman.h>

#include "http/http2.h"

enum {
    FRAME_HEADER_SIZE = 9,
    FRAME_SIZE = 16 * KIB,
    CONNECTION_WINDOW = 4 * MIB,
    MAX_CONTINUATIONS = 16,
    MAX_RESPONSE_HEAD = 512 * KIB, /* more than any instance may send */

    /* In goodwill. A browser that leaves a page resets all of its streams at once. */
    COST_OF_FRAME = 1,
    COST_OF_RESET = 4,
    WORTH_OF_FRAME = 4, /* of a response: its client may answer it with window updates and a ping */
    MS_PER_GOODWILL = 10,
};

static void earn(struct http2 *http2, int64_t amount)
{
    http2->goodwill = MIN(http2->goodwill + amount, (int64_t)HTTP2_FULL_GOODWILL);
}

static void spend(struct http2 *http2, int64_t amount)
{
    uint64_t earned =
        (uv_now(http2->connection->server->loop) - http2->goodwill_at) / MS_PER_GOODWILL;
    http2->goodwill_at += earned * MS_PER_GOODWILL;
    earn(http2, (int64_t)earned);
    http2->goodwill -= amount;
}

static struct http2_stream *find(nghttp2_session *session, int32_t id)
{
    return nghttp2_session_get_stream_user_data(session, id);
}

static int on_begin_frame(nghttp2_session *session, const nghttp2_frame_hd *header, void *arg)
{
    (void)session;
    struct http2 *http2 = arg;
    http2->continuations = header->type == NGHTTP2_CONTINUATION ? http2->continuations + 1 : 0;
    if (http2->continuations > MAX_CONTINUATIONS)
        spend(http2, HTTP2_FULL_GOODWILL + 1);
    else
        spend(http2, COST_OF_FRAME);
    return http2->goodwill < 0 ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static bool is_request(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
    if (!is_request(frame))
        return 0;
    int32_t id = frame->hd.stream_id;
    nghttp2_session_set_stream_user_data(session, id, http2_stream_new(arg, id));
    return 0;
}

/* Trailers are dropped, as in HTTP/1.1. */
static int on_header(nghttp2_session *session, const nghttp2_frame *frame, nghttp2_rcbuf *name,
                     nghttp2_rcbuf *value, uint8_t flags, void *arg)
{
    (void)flags;
    (void)arg;
    struct http2_stream *stream = find(session, frame->hd.stream_id);
    if (stream && is_request(frame))
        http2_fields_add(&stream->fields, http2_text(name), value);
    return 0;
}

/* Without this, nghttp2 would leave the field out and let the request pass. */
static int on_invalid_header(nghttp2_session *session, const nghttp2_frame *frame,
                             nghttp2_rcbuf *name, nghttp2_rcbuf *value, uint8_t flags, void *arg)
{
    (void)name;
    (void)value;
    (void)flags;
    (void)arg;
    nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_PROTOCOL_ERROR);
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

/* Only a stream's window holds its client back. If the connection's did too, calls that wait for an
 * instance could starve the one that has it. */
static int on_data_chunk(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                         size_t length, void *arg)
{
    (void)flags;
    struct http2_stream *stream = find(session, id);
    nghttp2_session_consume_connection(session, length);
    earn(arg, COST_OF_FRAME);
    if (stream) {
        buffer_append(&stream->input, (struct slice){(const char *)data, length});
        http2_mark_due(stream);
    }
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
    struct http2 *http2 = arg;
    uint8_t type = frame->hd.type;
    if (type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) &&
        http2->farewell == HTTP2_ANNOUNCED)
        http2_name_last_stream(http2);

    struct http2_stream *stream = find(session, frame->hd.stream_id);
    if (!stream || (type != NGHTTP2_HEADERS && type != NGHTTP2_DATA))
        return 0;
    stream->input_ended = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if (stream->state == HTTP2_HEAD) {
        stream->state = HTTP2_ASKED;
        stream->has_body = !stream->input_ended;
    }
    http2_mark_due(stream);
    return 0;
}

/* A stream that the client made us reset counts as one that it reset itself. */
static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t code, void *arg)
{
    (void)code;
    struct http2_stream *stream = find(session, id);
    if (!stream)
        return 0;
    if (stream->state <= HTTP2_SERVING)
        spend(arg, COST_OF_RESET);
    stream->is_closed = true;
    http2_mark_due(stream);
    return 0;
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)
        return 0;
    earn(arg, WORTH_OF_FRAME);

    struct http2_stream *stream = find(session, frame->hd.stream_id);
    if (stream && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) && !stream->input_ended)
        http2_stream_discard_rest(stream);
    return 0;
}

static int on_frame_unsent(nghttp2_session *session, const nghttp2_frame *frame, int error,
                           void *arg)
{
    (void)error;
    (void)arg;
    if (frame->hd.type == NGHTTP2_HEADERS && find(session, frame->hd.stream_id))
        nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
    return 0;
}

static int send_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *header,
                     size_t length, nghttp2_data_source *source, void *arg)
{
    (void)session;
    (void)frame;
    struct http2 *http2 = arg;
    struct http2_stream *stream = source->ptr;
    struct stream *out = http2->connection->stream;
    stream_write(out, (struct slice){(const char *)header, FRAME_HEADER_SIZE});
    stream_write(out, (struct slice){spool_bytes(&stream->output).data, length});

    spool_drop(&stream->output, length);
    pace_credit(&stream->output_pace, exchange_pace_rule(&stream->exchange),
                uv_now(http2->connection->server->loop), length);
    if (stream->is_congested && spool_bytes(&stream->output).length == 0)
        http2_mark_due(stream);
    return stream_is_congested(out) ? NGHTTP2_ERR_PAUSE : 0;
}

static void must(int result)
{
    if (result != 0)
        abort(); /* Only for want of memory. */
}

static nghttp2_session_callbacks *make_callbacks(void)
{
    nghttp2_session_callbacks *callbacks;
    must(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_on_begin_frame_callback(callbacks, on_begin_frame);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback2(callbacks, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback2(callbacks, on_invalid_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data_chunk);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, on_frame_unsent);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, send_data);
    return callbacks;
}

static nghttp2_option *make_options(void)
{
    nghttp2_option *options;
    must(nghttp2_option_new(&options));
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, MAX_RESPONSE_HEAD);
    /* A table would hold memory for each idle connection, mostly for dates and request ids. */
    nghttp2_option_set_max_deflate_dynamic_table_size(options, 0);
    return options;
}

/* Each session has a buffer for the largest frame, and writes only heads into it. The pages that
 * the heap has used before are given back, so that only those that it writes cost memory. */
static void *allocate_sparsely(size_t size, void *unused)
{
    (void)unused;
    char *block = xmalloc(size);
    if (size >= FRAME_SIZE) {
        size_t page = (size_t)getpagesize();
        size_t before_page = -(uintptr_t)block % page;
        if (size >= before_page + page)
            madvise(block + before_page, (size - before_page) / page * page, MADV_DONTNEED);
    }
    return block;
}

static void deallocate(void *block, void *unused)
{
    (void)unused;
    free(block);
}

static void *allocate_zeros(size_t count, size_t size, void *unused)
{
    (void)unused;
    return xcalloc(count, size);
}

static void *reallocate(void *block, size_t size, void *unused)
{
    return block ? xrealloc(block, size, 1) : allocate_sparsely(size, unused);
}

nghttp2_session *http2_session_new(struct http2 *http2)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, HTTP2_MAX_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, HTTP2_STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_MAX_HEAD_SIZE},
    };

    nghttp2_session_callbacks *callbacks = make_callbacks();
    nghttp2_option *options = make_options();
    nghttp2_session *session;
    nghttp2_mem memory = {NULL, allocate_sparsely, deallocate, allocate_zeros, reallocate};
    must(nghttp2_session_server_new3(&session, callbacks, http2, options, &memory));
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);

    must(nghttp2_submit_settings(session, 0, settings, ARRAY_LEN(settings)));
    must(nghttp2_session_set_local_window_size(session, 0, 0, CONNECTION_WINDOW));
    return session;
}
