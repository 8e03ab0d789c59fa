/* http2.h: what the files of HTTP/2 share.
 *
 * nghttp2's callbacks, and the calls of handlers, only take notes and mark a stream as due. Then,
 * with neither on the stack, each stream that is due is attended to, and what nghttp2 has made of
 * that is sent. So no handler runs inside nghttp2, and none sees a request that was reset in the
 * read that brought it. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "http/exchange.h"
#include "http/spool.h"

enum {
    HTTP2_MAX_STREAMS = 100,
    HTTP2_STREAM_WINDOW = 128 * KIB, /* what a client may send ahead of a handler that pauses */
    HTTP2_FULL_GOODWILL = 1000,
};

enum http2_farewell {
    HTTP2_STAYING,
    HTTP2_ANNOUNCED, /* a first GOAWAY has asked for no new streams; some may be on their way */
    HTTP2_LEAVING,   /* the second has named the last one */
};

struct http2 {
    struct connection *connection;
    nghttp2_session *session;
    struct list streams, due;
    bool is_working; /* streams that become due will be attended to without a wake */
    size_t weight;

    /* Frames that cost us work and ask for nothing use it up. Time and real traffic restore it. */
    int64_t goodwill;
    uint64_t goodwill_at;
    size_t continuations; /* of the present header block */

    enum http2_farewell farewell;
    uint64_t idle_since, announced_at;
    bool has_had_stream;
};

enum http2_stream_state {
    HTTP2_HEAD,       /* its header block is arriving: header_timeout_ms */
    HTTP2_ASKED,      /* the block is whole */
    HTTP2_SERVING,    /* a handler has it: the body's pace while it wants more */
    HTTP2_ANSWERED,   /* the rest of the response is on its way */
    HTTP2_ABORTED,    /* likewise, and a reset follows */
    HTTP2_DISCARDING, /* the response has gone ahead of the body's end: a few seconds for that */
    HTTP2_RESET,      /* nothing more is sent but the reset */
};

/* A request's header block, on its way to being a head of HTTP/1.1. */
struct http2_fields {
    nghttp2_rcbuf *method, *path, *authority;
    struct buffer lines, cookies;
};

struct http2_stream {
    struct http2 *http2;
    struct list_node node, due;
    int32_t id;
    enum http2_stream_state state;
    bool is_closed; /* nghttp2 has forgotten it */
    uint64_t since; /* when it began, or began to discard */
    struct exchange exchange;

    struct http2_fields fields;
    struct http_head_reader reader;
    bool has_body, input_ended;
    struct buffer input;

    struct buffer head; /* of the response, as lines */
    bool head_is_whole, head_is_submitted, is_congested;
    struct spool output;
    struct pace output_pace; /* while flow control holds the output back */
};

static inline struct slice http2_text(nghttp2_rcbuf *text)
{
    nghttp2_vec bytes = text ? nghttp2_rcbuf_get_buf(text) : (nghttp2_vec){0};
    return (struct slice){(const char *)bytes.base, bytes.len};
}

/* http2.c */
void http2_mark_due(struct http2_stream *stream);
void http2_name_last_stream(struct http2 *http2);

/* http2_frames.c */
nghttp2_session *http2_session_new(struct http2 *http2);

/* http2_fields.c. Past the limit of a head, fields are dropped, and reading them fails. */
void http2_fields_add(struct http2_fields *fields, struct slice name, nghttp2_rcbuf *value);
int http2_fields_read(const struct http2_fields *fields, struct http_head_reader *reader,
                      struct error *err);
size_t http2_fields_weigh(const struct http2_fields *fields);
void http2_fields_release(struct http2_fields *fields);

/* Adds an nghttp2_nv to out for each line of a response's head. They borrow from it. */
void http2_fields_of_response(struct slice lines, struct buffer *out);

/* http2_stream.c */
struct http2_stream *http2_stream_new(struct http2 *http2, int32_t id);
void http2_stream_attend(struct http2_stream *stream); /* may free it */
void http2_stream_discard_rest(struct http2_stream *stream);
size_t http2_stream_weigh(const struct http2_stream *stream);
void http2_stream_free(struct http2_stream *stream);

/* Milliseconds until its client has been too slow, or INT64_MAX if that is not being waited for. */
int64_t http2_stream_patience(struct http2_stream *stream);
void http2_stream_time_out(struct http2_stream *stream);
