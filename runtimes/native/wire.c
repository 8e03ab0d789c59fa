#include "native/wire.h"

#include <limits.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/rights.h"
#include "http/tray.h"

struct wire *wire_new(int fd)
{
    /* Pages of space cost no memory until a message reaches them. */
    struct wire *wire = xmalloc(sizeof *wire);
    memset(wire, 0, offsetof(struct wire, space));
    wire->fd = fd;
    return wire;
}

void wire_close(struct wire **wire)
{
    if (!*wire)
        return;
    close((*wire)->fd);
    http_head_release(&(*wire)->reader);
    tray_free((*wire)->tray);
    free(take_ptr(wire));
}

static int await(const struct wire *wire, short events)
{
    struct pollfd wanted = {.fd = wire->fd, .events = events};
    for (;;) {
        int64_t left = wire->deadline ? CLAMP(wire->deadline - clock_wall_ms(), 0, INT_MAX) : -1;
        int ready = poll(&wanted, 1, (int)left);
        if (ready >= 0)
            return ready ? 0 : -ETIMEDOUT;
        if (errno != EINTR)
            return -errno;
    }
}

static ssize_t receive(struct wire *wire)
{
    AUTO_RIGHTS struct rights rights = {0};
    ssize_t got = rights_receive(wire->fd, wire->space, sizeof wire->space, MSG_DONTWAIT, &rights);
    if (rights.count > 0 && wire->takes_trays) {
        tray_free(wire->tray);
        wire->tray = tray_accept(rights.fds[0]);
    }
    return got;
}

/* A thread that sleeps in recv instead is also woken, for nothing, whenever its last reply is read.
 * That costs more than the poll does. */
int wire_fill(struct wire *wire)
{
    while (wire->unread.length == 0) {
        int r = await(wire, POLLIN);
        if (r < 0)
            return r;
        ssize_t got = receive(wire);
        if (got == 0)
            return -ENODATA;
        if (got > 0)
            wire->unread = (struct slice){wire->space, (size_t)got};
        else if (got != -EAGAIN)
            return (int)got;
    }
    return 0;
}

static struct http_body_reader start_body(const struct http_head *head, enum http_framing otherwise)
{
    if (head->chunked)
        return http_body_start(HTTP_FRAMED_BY_CHUNKS, 0);
    if (head->content_length != HTTP_LENGTH_UNKNOWN)
        return http_body_start(HTTP_FRAMED_BY_LENGTH, head->content_length);
    return http_body_start(otherwise, 0);
}

void wire_expect_request(struct wire *wire)
{
    wire->reader.is_roomy = true;
    http_head_start(&wire->reader, HTTP_HEAD_OF_REQUEST);
}

int wire_take_request(struct wire *wire, struct error *err)
{
    int r = http_head_read(&wire->reader, &wire->unread, err);
    if (r == 0 && wire->reader.complete)
        wire->body = start_body(wire_head(wire), HTTP_FRAMED_BY_LENGTH);
    return r;
}

bool wire_read_request(struct wire *wire)
{
    struct error err;
    int r = 0;
    wire_expect_request(wire);
    if (wire->tray)
        wire->unread = tray_take(wire->tray);
    while (r == 0 && !wire->reader.complete)
        if ((r = wire_fill(wire)) == 0)
            r = wire_take_request(wire, &err);

    /* The router's own headers can take a head that it accepted past the limit. */
    if (r == -E2BIG)
        wire_send(wire, SLICE("HTTP/1.1 431 \r\nconnection: close\r\n\r\n"), slice_of(err.message));
    return r == 0;
}

void wire_expect_response(struct wire *wire)
{
    http_head_start(&wire->reader, HTTP_HEAD_OF_RESPONSE);
}

int wire_take_response(struct wire *wire, bool to_head, struct error *err)
{
    const struct http_head *head = wire_head(wire);
    for (;;) {
        int r = http_head_read(&wire->reader, &wire->unread, err);
        if (r < 0 || !wire->reader.complete)
            return r;
        if (head->status == 101 && !wire->may_switch)
            return error_say(err, -EINVAL, "it switches protocols unasked");
        if (head->status >= 200 || head->status == 101)
            break;
        wire_expect_response(wire);
    }
    if (to_head || head->status == 204 || head->status == 304)
        wire->body = http_body_start(HTTP_FRAMED_BY_LENGTH, 0);
    else
        wire->body = start_body(head, HTTP_FRAMED_BY_CLOSE);
    return 0;
}

int wire_read_response(struct wire *wire, struct error *err)
{
    wire_expect_response(wire);
    while (!wire->reader.complete) {
        int r = wire_fill(wire);
        if (r < 0)
            return error_set(err, r, "wait for the reply");
        r = wire_take_response(wire, false, err);
        if (r < 0)
            return r;
    }
    return 0;
}

int wire_read_piece(struct wire *wire, struct slice *ret)
{
    struct error err;
    *ret = (struct slice){0};
    int r = wire_fill(wire);
    if (r == -ENODATA && wire->body.framing == HTTP_FRAMED_BY_CLOSE) {
        wire->body.state = HTTP_BODY_DONE;
        return 0;
    }
    return r < 0 ? r : http_body_read(&wire->body, &wire->unread, ret, &err);
}

int wire_read_body(struct wire *wire, size_t limit, struct buffer *out)
{
    if (wire_has_more_body(wire) && wire->body.framing == HTTP_FRAMED_BY_LENGTH)
        buffer_reserve(out, MIN((size_t)wire->body.remaining, limit));
    while (wire_has_more_body(wire)) {
        struct slice piece;
        int r = wire_read_piece(wire, &piece);
        if (r < 0)
            return r;
        if (piece.length > limit)
            return -EFBIG;
        limit -= piece.length;
        buffer_append(out, piece);
    }
    return 0;
}

int wire_send(struct wire *wire, struct slice first, struct slice second)
{
    while (first.length || second.length) {
        struct iovec parts[] = {
            {(char *)first.data, first.length},
            {(char *)second.data, second.length},
        };
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts)};
        ssize_t sent = sendmsg(wire->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0) {
            int r = errno == EAGAIN ? await(wire, POLLOUT) : -errno;
            if (r < 0)
                return r;
        } else {
            second = slice_skip(second, (size_t)sent - MIN((size_t)sent, first.length));
            first = slice_skip(first, (size_t)sent);
        }
    }
    return 0;
}

bool wire_peer_has_left(const struct wire *wire)
{
    return poll(&(struct pollfd){.fd = wire->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

void wire_begin_reply(const struct wire *wire, int status, struct buffer *out)
{
    buffer_append(out, SLICE("HTTP/1.1 "));
    buffer_append_number(out, (uint64_t)status);
    buffer_append(out, SLICE(" \r\n"));
    struct slice id = wire_header(wire, "kaon-request-id");
    if (id.data)
        http_append_header(out, SLICE(HTTP_HEADER_REPLY_TO), id);
}

void wire_append_chunk(struct buffer *out, struct slice bytes)
{
    if (bytes.length == 0)
        return;
    buffer_printf(out, "%zx\r\n", bytes.length);
    buffer_append(out, bytes);
    buffer_append(out, SLICE("\r\n"));
}
