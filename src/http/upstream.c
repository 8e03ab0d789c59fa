#include "http/upstream.h"

#include "base/net.h"
#include "http/body.h"
#include "http/pairing.h"
#include "http/websocket.h"

enum { BULKY_BODY = 128 * KIB };

enum upstream_state { UPSTREAM_IDLE, UPSTREAM_HEAD, UPSTREAM_BODY };

/* One request and its reply. */
struct attempt {
    bool on_kept_connection, went_by_tray;
    uint64_t sent_before;
    bool asks_for_head, asks_for_websocket, needs_length, has_body;
    enum http_framing framing;
    char id[HTTP_ID_LENGTH];
    size_t id_length;  /* 0 unless it is paired */
    bool may_continue; /* and the owner has yet to be told */
    bool request_ended, heard_from, spoils_connection;
    struct http_body_reader body;
};

struct http_upstream {
    uv_loop_t *loop;
    const struct http_upstream_events *events;
    void *arg;
    struct stream *stream; /* NULL while there is no connection */
    enum upstream_state state;
    bool has_surplus; /* bytes came with the end of the last reply */
    bool is_careless; /* it has sent what nobody asked for, so each request has a new connection */
    struct http_pairing pairing;
    struct attempt attempt;
    struct http_head_reader reader;
};

void http_upstream_close(struct http_upstream *upstream)
{
    stream_free(take_ptr(&upstream->stream));
    upstream->pairing = (struct http_pairing){0};
    upstream->state = UPSTREAM_IDLE;
}

static void fail(struct http_upstream *upstream, enum http_upstream_fault fault, const char *reason)
{
    http_upstream_close(upstream);
    upstream->events->on_fault(fault, reason, upstream->arg);
}

static void start_body(struct attempt *attempt, const struct http_head *head)
{
    bool is_tunnel = head->status == 101;
    if (!is_tunnel && (attempt->asks_for_head || head->status == 204 || head->status == 304)) {
        attempt->body = http_body_start(HTTP_FRAMED_BY_LENGTH, 0);
        /* A careless server sends the body anyway, which would pass for the next reply. */
        attempt->spoils_connection |= head->chunked || head->content_length > 0;
    } else if (is_tunnel || (!head->chunked && head->content_length == HTTP_LENGTH_UNKNOWN)) {
        attempt->body = http_body_start(HTTP_FRAMED_BY_CLOSE, 0);
    } else if (head->chunked) {
        attempt->body = http_body_start(HTTP_FRAMED_BY_CHUNKS, 0);
    } else {
        attempt->body = http_body_start(HTTP_FRAMED_BY_LENGTH, head->content_length);
    }
    attempt->spoils_connection |= !head->keep_alive;
}

static bool grants_websocket(const struct attempt *attempt, const struct http_head *head)
{
    struct slice upgrade = http_header_find(head->headers, head->header_count, SLICE("upgrade"));
    return attempt->asks_for_websocket && websocket_is_named(upgrade);
}

static int check_pairing(struct http_upstream *upstream, struct error *err)
{
    const struct attempt *attempt = &upstream->attempt;
    struct http_asked asked = {{attempt->id, attempt->id_length}, attempt->asks_for_websocket};
    if (asked.id.length == 0)
        return 0;
    return http_pairing_check(&upstream->pairing, asked, &upstream->reader.head, err);
}

static int read_head(struct http_upstream *upstream, struct slice *input,
                     struct http_reply_part *part, struct error *err)
{
    const struct http_head *head = &upstream->reader.head;
    int r = http_head_read(&upstream->reader, input, err);
    if (r < 0 || !upstream->reader.complete)
        return r;
    if (head->status == 101 && !grants_websocket(&upstream->attempt, head))
        return error_say(err, -EINVAL, "it switches protocols unasked");
    if (head->status < 200 && head->status != 101) {
        upstream->attempt.may_continue = head->status == 100;
        http_head_start(&upstream->reader, HTTP_HEAD_OF_RESPONSE);
        return 0;
    }
    r = check_pairing(upstream, err);
    if (r < 0)
        return r;
    start_body(&upstream->attempt, head);
    upstream->state = UPSTREAM_BODY;
    part->head = head;
    return 0;
}

bool http_upstream_is_connected(const struct http_upstream *upstream)
{
    return upstream->stream != NULL;
}

bool http_upstream_is_kept(const struct http_upstream *upstream)
{
    return upstream->stream && !upstream->has_surplus;
}

bool http_upstream_names_requests(const struct http_upstream *upstream)
{
    return upstream->pairing.names_requests;
}

static bool is_unspoilt(const struct http_upstream *upstream)
{
    const struct attempt *attempt = &upstream->attempt;
    return upstream->stream && attempt->request_ended && !attempt->spoils_connection &&
           stream_backlog(upstream->stream) == 0;
}

bool http_upstream_expects_to_keep(const struct http_upstream *upstream)
{
    return is_unspoilt(upstream) && !upstream->attempt.asks_for_head;
}

/* A surplus ends the connection too, unless the owner at once awaits another reply. */
static void end_reply(struct http_upstream *upstream, bool has_surplus)
{
    upstream->state = UPSTREAM_IDLE;
    upstream->has_surplus = has_surplus;
    if (!is_unspoilt(upstream))
        http_upstream_close(upstream);
}

/* Whatever calls back does so last, because the callback may free the upstream. */
static size_t on_data(struct slice bytes, void *arg)
{
    struct http_upstream *upstream = arg;
    if (bytes.length == 0)
        return 0;
    if (upstream->state == UPSTREAM_IDLE) {
        upstream->is_careless = true;
        http_upstream_close(upstream);
        return bytes.length;
    }

    struct slice input = bytes;
    struct http_reply_part part = {0};
    struct error err;
    upstream->attempt.heard_from = true;
    int r = upstream->state == UPSTREAM_HEAD ? read_head(upstream, &input, &part, &err) : 0;
    if (r == 0 && upstream->state == UPSTREAM_BODY) {
        r = http_body_read(&upstream->attempt.body, &input, &part.bytes, &err);
        part.last = http_body_is_done(&upstream->attempt.body);
    }
    if (r < 0) {
        fail(upstream, HTTP_UPSTREAM_MALFORMED, err.message);
        return bytes.length;
    }

    if (upstream->attempt.may_continue && upstream->events->on_continue) {
        upstream->attempt.may_continue = false;
        upstream->events->on_continue(upstream->arg);
        return bytes.length - input.length;
    }
    if (part.last)
        end_reply(upstream, input.length > 0);
    if (part.head || part.bytes.length || part.last)
        upstream->events->on_reply(&part, upstream->arg);
    return bytes.length - input.length;
}

/* An orderly end of a TCP connection acknowledges all that came before it. A reset means that the
 * server closed with bytes unread; with no body, those were the head. */
static bool went_unseen(const struct http_upstream *upstream, int error)
{
    const struct attempt *attempt = &upstream->attempt;
    uint64_t sent = stream_sent(upstream->stream) - attempt->sent_before;
    if (attempt->heard_from || attempt->went_by_tray)
        return false;
    if (sent == 0 || (error == 0 && stream_unacknowledged(upstream->stream) >= sent))
        return true;
    return error == -ECONNRESET && !attempt->has_body && !upstream->events->doubts_resets;
}

static void on_end(int error, void *arg)
{
    struct http_upstream *upstream = arg;
    const struct attempt *attempt = &upstream->attempt;
    const char *reason = error < 0 ? strerror(-error) : "it closed the connection";

    if (upstream->state == UPSTREAM_IDLE) {
        http_upstream_close(upstream);
    } else if (went_unseen(upstream, error)) {
        fail(upstream, attempt->on_kept_connection ? HTTP_UPSTREAM_STALE : HTTP_UPSTREAM_REFUSED,
             reason);
    } else if (attempt->body.framing == HTTP_FRAMED_BY_CLOSE && error == 0) {
        http_upstream_close(upstream);
        upstream->events->on_reply(&(struct http_reply_part){.last = true}, upstream->arg);
    } else {
        fail(upstream, HTTP_UPSTREAM_CLOSED, reason);
    }
}

static void on_drain(void *arg)
{
    struct http_upstream *upstream = arg;
    if (upstream->state != UPSTREAM_IDLE)
        upstream->events->on_drain(upstream->arg);
}

struct http_upstream *http_upstream_new(uv_loop_t *loop, const struct http_upstream_events *events,
                                        void *arg)
{
    struct http_upstream *upstream = xmalloc(sizeof *upstream);
    *upstream = (struct http_upstream){.loop = loop, .events = events, .arg = arg};
    upstream->reader.is_roomy = events->takes_roomy_heads;
    return upstream;
}

static bool needs_length(struct slice head)
{
    return !slice_starts_with(head, SLICE("GET ")) && !slice_starts_with(head, SLICE("HEAD "));
}

static void expect_reply(struct http_upstream *upstream)
{
    upstream->state = UPSTREAM_HEAD;
    upstream->has_surplus = false;
    http_head_start(&upstream->reader, HTTP_HEAD_OF_RESPONSE);
}

int http_upstream_begin(struct http_upstream *upstream, const char *address, struct slice head,
                        struct error *err)
{
    static const struct stream_events events = {on_data, on_end, on_drain};

    bool kept = http_upstream_is_kept(upstream);
    if (!kept) {
        upstream->is_careless |= upstream->stream && upstream->has_surplus;
        http_upstream_close(upstream);
        int fd;
        int r = net_connect(address, &fd, err);
        if (r < 0)
            return r;
        if (upstream->events->watches_peer)
            net_watch_peer(fd);
        upstream->stream = stream_new(upstream->loop, fd, 0, &events, upstream);
    }

    upstream->attempt = (struct attempt){
        .on_kept_connection = kept,
        .sent_before = stream_sent(upstream->stream),
        .asks_for_head = slice_starts_with(head, SLICE("HEAD ")),
        .needs_length = needs_length(head),
        .spoils_connection = upstream->is_careless,
    };
    expect_reply(upstream);
    buffer_append(stream_output(upstream->stream), head);
    return 0;
}

void http_upstream_await(struct http_upstream *upstream)
{
    upstream->attempt = (struct attempt){.went_by_tray = true, .request_ended = true};
    expect_reply(upstream);
}

void http_upstream_pair(struct http_upstream *upstream, struct slice id)
{
    struct attempt *attempt = &upstream->attempt;
    attempt->id_length = MIN(id.length, sizeof attempt->id);
    if (id.length)
        memcpy(attempt->id, id.data, attempt->id_length);
}

void http_upstream_enclose(struct http_upstream *upstream, int fd)
{
    stream_flush_with(upstream->stream, fd);
}

void http_upstream_ask_for_websocket(struct http_upstream *upstream)
{
    upstream->attempt.asks_for_websocket = true;
    upstream->attempt.spoils_connection = true; /* Few servers read on after they have refused. */
    buffer_append(stream_output(upstream->stream), WEBSOCKET_UPGRADE_HEADERS);
}

static void append_framing(struct buffer *out, int64_t length, bool states_zero)
{
    if (length == HTTP_LENGTH_UNKNOWN)
        buffer_append(out, SLICE("transfer-encoding: chunked\r\n"));
    else if (length > 0 || states_zero)
        http_append_number_header(out, SLICE("content-length"), length);
    buffer_append(out, SLICE("\r\n"));
}

void http_upstream_frame(struct buffer *head, int64_t length)
{
    append_framing(head, length, needs_length(buffer_slice(head)));
}

void http_upstream_body(struct http_upstream *upstream, int64_t length)
{
    struct attempt *attempt = &upstream->attempt;
    attempt->has_body = length != 0;
    if (length == HTTP_LENGTH_UNKNOWN)
        attempt->framing = HTTP_FRAMED_BY_CHUNKS;
    if (length >= BULKY_BODY)
        stream_expect_bulk(upstream->stream);
    append_framing(stream_output(upstream->stream), length, attempt->needs_length);
}

void http_upstream_write(struct http_upstream *upstream, struct slice bytes)
{
    http_body_write(upstream->stream, upstream->attempt.framing, bytes);
}

void http_upstream_end(struct http_upstream *upstream)
{
    upstream->attempt.request_ended = true;
    http_body_write_end(upstream->stream, upstream->attempt.framing);
    stream_flush(upstream->stream);
}

bool http_upstream_is_congested(const struct http_upstream *upstream)
{
    return stream_is_congested(upstream->stream);
}

bool http_upstream_is_connecting(const struct http_upstream *upstream)
{
    return upstream->stream && stream_sent(upstream->stream) == 0;
}

void http_upstream_pause(struct http_upstream *upstream)
{
    stream_pause(upstream->stream);
}

void http_upstream_resume(struct http_upstream *upstream)
{
    stream_resume(upstream->stream);
}

void http_upstream_half_close(struct http_upstream *upstream)
{
    upstream->attempt.spoils_connection = true;
    stream_shutdown(upstream->stream);
}

void http_upstream_free(struct http_upstream *upstream)
{
    if (!upstream)
        return;
    stream_free(upstream->stream);
    http_head_release(&upstream->reader);
    free(upstream);
}
