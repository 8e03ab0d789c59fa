#include "native/relay.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "http/websocket.h"
#include "native/reply.h"
#include "native/tunnel.h"

enum {
    /* A larger body passes through in pieces, and so cannot be sent again. */
    LARGEST_GATHERED_BODY = 64 * KIB,
    /* Far below any server's idle timeout, so that we never race with one. */
    KEPT_IDLE_MS = 250,
    CONNECT_RETRY_MS = 2,
    RESET_WAIT_MS = 500,
    DYING_MS = 250,
    DRAIN_MS = 200,
};

enum outcome {
    UNDER_WAY,
    ANSWERED,
    ABANDONED,  /* the caller has gone, its reply has broken off, or its WebSocket is over */
    UNANSWERED, /* the program closed the connection without a word */
    MALFORMED,
};

struct exchange {
    struct wire *router, *program;
    struct slice unsent;
    bool is_heard, is_replying;
    bool is_refused; /* the program takes no more of the request */
    int read_error;
    struct buffer outgoing;
    struct error fault;
};

static void append_headers(struct buffer *out, const struct http_head *head)
{
    for (size_t i = 0; i < head->header_count; i++) {
        const struct http_header *header = &head->headers[i];
        if (!header->hop_by_hop && !slice_equal_nocase(header->name, SLICE(HTTP_HEADER_REPLY_TO)))
            http_append_header(out, header->name, header->value);
    }
}

static bool asks_for_websocket(const struct wire *router)
{
    return websocket_is_named(wire_header(router, "upgrade"));
}

/* Many small servers cannot read chunks, so such a body is gathered and given a length. */
static int gather_request(const struct relay *relay, struct wire *router, struct buffer *out)
{
    const struct http_head *head = wire_head(router);
    AUTO_BUFFER struct buffer body = {0};
    int r = 0;
    if (head->content_length <= LARGEST_GATHERED_BODY)
        r = wire_read_body(router, SIZE_MAX, &body); /* The router has its limit. */

    http_append_request_line(out, head->method, head->path, head->query);
    if (relay->append_headers) {
        relay->append_headers(router, out, relay->arg);
    } else {
        http_append_header(out, SLICE("host"), head->host);
        append_headers(out, head);
    }
    if (asks_for_websocket(router))
        buffer_append(out, WEBSOCKET_UPGRADE_HEADERS);
    int64_t length = head->chunked ? (int64_t)body.length : head->content_length;
    if (length != HTTP_LENGTH_UNKNOWN)
        http_append_number_header(out, SLICE("content-length"), length);
    buffer_append(out, SLICE("\r\n"));
    buffer_append(out, buffer_slice(&body));
    return r;
}

static bool is_to_head(const struct exchange *exchange)
{
    return slice_equal(wire_head(exchange->router)->method, SLICE("HEAD"));
}

static bool goes_in_chunks(const struct wire *program)
{
    return program->body.framing != HTTP_FRAMED_BY_LENGTH;
}

static void append_reply_head(struct exchange *exchange)
{
    const struct http_head *head = wire_head(exchange->program);
    struct buffer *out = &exchange->outgoing;
    wire_begin_reply(exchange->router, head->status, out);
    append_headers(out, head);
    if (head->status == 101)
        buffer_append(out, WEBSOCKET_UPGRADE_HEADERS);
    else if (goes_in_chunks(exchange->program))
        buffer_append(out, SLICE("transfer-encoding: chunked\r\n"));
    else if (head->content_length != HTTP_LENGTH_UNKNOWN)
        http_append_number_header(out, SLICE("content-length"), head->content_length);
    buffer_append(out, SLICE("\r\n"));
    exchange->is_replying = true;
}

/* Takes what is unread, or else what has arrived. */
static int append_reply_body(struct exchange *exchange)
{
    struct wire *program = exchange->program;
    do {
        struct slice piece;
        int r = wire_read_piece(program, &piece);
        if (r < 0)
            return r;
        if (goes_in_chunks(program))
            wire_append_chunk(&exchange->outgoing, piece);
        else
            buffer_append(&exchange->outgoing, piece);
    } while (program->unread.length && wire_has_more_body(program));

    if (goes_in_chunks(program) && !wire_has_more_body(program))
        buffer_append(&exchange->outgoing, WIRE_LAST_CHUNK);
    return 0;
}

static enum outcome carry_websocket(struct exchange *exchange)
{
    if (wire_send(exchange->router, buffer_slice(&exchange->outgoing), SLICE("")) == 0)
        tunnel_carry(exchange->router, exchange->program);
    return ABANDONED;
}

static int check_pairing(struct exchange *exchange)
{
    struct wire *program = exchange->program;
    struct http_asked asked = {wire_header(exchange->router, "kaon-request-id"),
                               program->may_switch};
    return http_pairing_check(&program->pairing, asked, wire_head(program), &exchange->fault);
}

static enum outcome hear_program(struct exchange *exchange)
{
    struct wire *program = exchange->program;
    bool has_body_to_read = exchange->is_replying;
    if (!exchange->is_replying) {
        exchange->read_error = wire_fill(program);
        if (exchange->read_error < 0)
            return UNANSWERED;
        exchange->is_heard = true;
        if (wire_take_response(program, is_to_head(exchange), &exchange->fault) < 0)
            return MALFORMED;
        if (!program->reader.complete)
            return UNDER_WAY;
        if (check_pairing(exchange) < 0)
            return MALFORMED;
        append_reply_head(exchange);
        if (wire_head(program)->status == 101)
            return carry_websocket(exchange);
        has_body_to_read = program->unread.length && wire_has_more_body(program);
    }
    if (has_body_to_read && append_reply_body(exchange) < 0)
        return ABANDONED;
    if (wire_send(exchange->router, buffer_slice(&exchange->outgoing), SLICE("")) < 0)
        return ABANDONED;
    exchange->outgoing.length = 0;
    return wire_has_more_body(program) ? UNDER_WAY : ANSWERED;
}

static void send_some(struct exchange *exchange)
{
    struct slice *unsent = &exchange->unsent;
    ssize_t sent = send(exchange->program->fd, unsent->data, unsent->length, MSG_NOSIGNAL);
    if (sent >= 0) {
        *unsent = slice_skip(*unsent, (size_t)sent);
    } else if (errno != EAGAIN) {
        exchange->is_refused = true; /* Its reply may be there all the same. */
        unsent->length = 0;
    }
}

/* Both ways at once, since a program may reply before it has read everything. */
static enum outcome step(struct exchange *exchange)
{
    struct wire *router = exchange->router;
    if (exchange->unsent.length)
        send_some(exchange);
    bool wants_body =
        !exchange->unsent.length && !exchange->is_refused && wire_has_more_body(router);
    bool has_body = wants_body && router->unread.length;

    struct pollfd polls[] = {
        {exchange->program->fd, exchange->unsent.length ? POLLIN | POLLOUT : POLLIN},
        {router->fd, wants_body ? POLLIN : POLLRDHUP},
    };
    if (poll(polls, ARRAY_LEN(polls), has_body ? 0 : -1) < 0)
        return UNDER_WAY;
    if (has_body || polls[1].revents)
        if (!wants_body || wire_read_piece(router, &exchange->unsent) < 0)
            return ABANDONED;
    return polls[0].revents & ~POLLOUT ? hear_program(exchange) : UNDER_WAY;
}

/* A reset says that the program closed with the request unread. It may trail an orderly end. */
static bool went_unseen(const struct exchange *exchange)
{
    if (exchange->is_heard)
        return false;
    return exchange->is_refused || exchange->read_error != -ENODATA ||
           poll(&(struct pollfd){.fd = exchange->program->fd}, 1, RESET_WAIT_MS) > 0;
}

/* A careless server sends a body where none belongs, which would pass for its next reply. */
static bool can_be_kept(const struct exchange *exchange)
{
    const struct http_head *head = wire_head(exchange->program);
    bool is_bodiless = is_to_head(exchange) || head->status == 204 || head->status == 304;
    bool may_send_more = is_bodiless && (head->chunked || head->content_length > 0);
    bool has_all =
        !exchange->unsent.length && !exchange->is_refused && !wire_has_more_body(exchange->router);
    return head->keep_alive && has_all && !may_send_more &&
           exchange->program->body.framing != HTTP_FRAMED_BY_CLOSE;
}

/* What spoils a reply on a used connection may be the rest of the one before. */
static bool said_too_much(const struct exchange *exchange, enum outcome outcome, bool is_reused)
{
    if (outcome == ANSWERED)
        return exchange->program->unread.length > 0;
    return outcome == MALFORMED && is_reused;
}

/* A full queue drops the attempt, which TCP would repeat only after a second; some servers queue
 * five. One thread at a time tries, so that a crowd takes turns and does not spin. */
static struct wire *connect_to_program(struct relay *relay, const struct wire *router)
{
    pthread_mutex_lock(&relay->connecting);
    int fd;
    do
        fd = loopback_connect(relay->address, CONNECT_RETRY_MS);
    while (fd == -ETIMEDOUT && !wire_peer_has_left(router));
    pthread_mutex_unlock(&relay->connecting);
    return fd < 0 ? NULL : wire_new(fd);
}

/* If the program is ending, so are we, and the router is to report that instead. */
static bool report(struct relay *relay, const struct exchange *exchange, enum outcome outcome)
{
    if (outcome == UNANSWERED && relay->has_ended(DYING_MS, relay->arg))
        return false;
    const char *name = relay->name;
    AUTO_FREE char *message =
        outcome == MALFORMED
            ? xasprintf("the reply of %s is not valid HTTP: %s", name, exchange->fault.message)
            : xasprintf("%s closed the connection without a reply", name);
    CLEANUP(reply_release) struct reply reply = {.wire = exchange->router};
    return reply_fail(&reply, message);
}

static void release_exchange(struct exchange *exchange)
{
    wire_close(&exchange->program);
    buffer_release(&exchange->outgoing);
}

/* *kept is a connection to the program from the last call and for the next, or NULL. Returns
 * whether the router's connection can carry another call. */
static bool forward(struct relay *relay, struct wire *router, struct slice request,
                    struct wire **kept)
{
    for (;;) {
        bool is_reused = *kept != NULL;
        CLEANUP(release_exchange) struct exchange exchange = {.router = router, .unsent = request};
        exchange.program = is_reused ? take_ptr(kept) : connect_to_program(relay, router);
        if (!exchange.program)
            return false; /* It listens no more, and the router will replace the instance. */

        enum outcome outcome = UNDER_WAY;
        exchange.program->may_switch = asks_for_websocket(router);
        wire_expect_response(exchange.program);
        while (outcome == UNDER_WAY)
            outcome = step(&exchange);

        if (outcome == UNANSWERED && is_reused && went_unseen(&exchange))
            continue;
        if (said_too_much(&exchange, outcome, is_reused))
            relay->is_careless = true;
        if (outcome == ANSWERED && !relay->is_careless && can_be_kept(&exchange))
            *kept = take_ptr(&exchange.program);
        if (outcome == ANSWERED || outcome == ABANDONED)
            return outcome == ANSWERED;
        return report(relay, &exchange, outcome);
    }
}

/* After an early reply, the router may still be sending, or have finished and gone on to its next
 * call. It ends the connection if it is the former. */
static bool skip_body(struct wire *router)
{
    struct slice unused;
    while (wire_has_more_body(router))
        if (wire_read_piece(router, &unused) < 0)
            return false;
    return true;
}

/* Waits for the next call, for as long as the connection to the program is worth keeping. */
static void keep_briefly(struct relay *relay, const struct wire *router, struct wire **kept)
{
    struct pollfd polls[] = {{router->fd, POLLIN}, {(*kept)->fd, POLLIN}};
    if (poll(polls, ARRAY_LEN(polls), KEPT_IDLE_MS) > 0 && !polls[1].revents)
        return;
    char unasked;
    if (recv((*kept)->fd, &unasked, 1, MSG_DONTWAIT) > 0)
        relay->is_careless = true;
    wire_close(kept);
}

static bool bar(struct wire *router)
{
    CLEANUP(reply_release) struct reply reply = {.wire = router, .status = 404};
    return skip_body(router) && reply_finish(&reply);
}

void relay_attend(struct wire *router, void *arg)
{
    struct relay *relay = arg;
    AUTO_WIRE struct wire *kept = NULL;
    int64_t kept_since_ms = 0;
    while (wire_read_request(router)) {
        if (relay->is_barred && relay->is_barred(wire_head(router))) {
            if (!bar(router))
                return;
            continue;
        }
        AUTO_BUFFER struct buffer request = {0};
        if (gather_request(relay, router, &request) < 0)
            return;
        /* The clock also counts the time for which the instance was frozen. */
        if (wire_has_more_body(router) || clock_now_ms() - kept_since_ms > KEPT_IDLE_MS)
            wire_close(&kept);

        relay->open_calls++;
        bool goes_on = forward(relay, router, buffer_slice(&request), &kept);
        relay->open_calls--;
        if (!goes_on || !skip_body(router))
            return;
        kept_since_ms = clock_now_ms();
        if (kept)
            keep_briefly(relay, router, &kept);
    }
}

void relay_drain(struct relay *relay)
{
    int64_t deadline_ms = clock_now_ms() + DRAIN_MS;
    while (relay->open_calls > 0 && clock_now_ms() < deadline_ms)
        poll(NULL, 0, 1);
}
