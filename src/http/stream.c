#include "http/stream.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/list.h"
#include "base/net.h"
#include "base/poller.h"
#include "base/timer.h"

enum {
    READ_SIZE = 64 * KIB,
    DIRECT_WRITE_SIZE = 16 * KIB, /* from here on, a copy costs more than a system call */
    CONGESTED_SIZE = 128 * KIB,
    KEPT_CAPACITY = 4 * KIB,
};

/* The work that the streams of one loop have put off. */
struct agenda {
    uv_prepare_t before_sleep;
    struct list unflushed, due;
    size_t stream_count;
};

/* Bytes that are taken from the front without moving the rest each time. */
struct backlog {
    struct buffer buffer;
    size_t start;
};

struct stream {
    struct agenda *agenda;
    struct list_node unflushed, due;
    int fd; /* negative once freed */
    struct poller *poller;
    const struct stream_events *events;
    void *arg;

    struct backlog input, output;
    uint64_t sent;
    int64_t patience_ms;
    struct timer *patience; /* made when the socket first fills */

    bool calling; /* one of its callbacks runs, so its memory must stay */
    bool paused, resumed, input_ended;
    bool blocked, congested, shutdown_wanted;
    bool broken, broken_reported;
};

static struct slice backlog_bytes(const struct backlog *backlog)
{
    return slice_skip(buffer_slice(&backlog->buffer), backlog->start);
}

static void backlog_drop(struct backlog *backlog, size_t count)
{
    backlog->start += count;
    if (backlog->start < backlog->buffer.length / 2)
        return;
    buffer_consume(&backlog->buffer, backlog->start);
    backlog->start = 0;
    if (backlog->buffer.length == 0 && backlog->buffer.capacity > KEPT_CAPACITY)
        buffer_release(&backlog->buffer);
}

/* A paused stream goes on reading until it holds something. So a pause usually costs no system
 * call, and a peer that leaves meanwhile is noticed. */
static void update_interest(struct stream *stream)
{
    int events = 0;
    if (!stream->input_ended && backlog_bytes(&stream->input).length == 0)
        events |= UV_READABLE;
    if (stream->blocked || stream->congested)
        events |= UV_WRITABLE;
    /* libuv reports a hang-up only as an event that was asked for, and HTTP never causes this. */
    if (!events && !stream->broken)
        events = UV_PRIORITIZED;
    poller_set(stream->poller, events);
}

static void destroy(struct stream *stream);

static size_t offer(struct stream *stream, struct slice bytes)
{
    size_t taken = 0;
    while (stream->fd >= 0 && !stream->paused && (taken < bytes.length || stream->resumed)) {
        stream->resumed = false;
        taken += stream->events->on_data(slice_skip(bytes, taken), stream->arg);
    }
    return taken;
}

static void leave_callbacks(struct stream *stream)
{
    stream->calling = false;
    if (stream->fd < 0)
        destroy(stream);
    else
        update_interest(stream);
}

static void catch_up(struct stream *stream)
{
    stream->calling = true;
    if (stream->broken && !stream->broken_reported) {
        stream->broken_reported = true;
        if (stream->events->on_broken)
            stream->events->on_broken(stream->arg);
    }
    backlog_drop(&stream->input, offer(stream, backlog_bytes(&stream->input)));
    leave_callbacks(stream);
}

static void settle(struct agenda *agenda)
{
    while (agenda->due.first || agenda->unflushed.first) {
        struct stream *stream = LIST_FIRST(&agenda->due, struct stream, due);
        if (stream) {
            list_remove(&stream->due);
            catch_up(stream);
        } else {
            stream_flush(LIST_FIRST(&agenda->unflushed, struct stream, unflushed));
        }
    }
}

static void on_before_sleep(uv_prepare_t *handle)
{
    settle(CONTAINER_OF(handle, struct agenda, before_sleep));
}

static struct agenda *agenda_join(uv_loop_t *loop)
{
    struct agenda *agenda = loop->data;
    if (!agenda) {
        loop->data = agenda = xcalloc(1, sizeof *agenda);
        uv_prepare_init(loop, &agenda->before_sleep);
        uv_prepare_start(&agenda->before_sleep, on_before_sleep);
    }
    agenda->stream_count++;
    return agenda;
}

static void on_agenda_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct agenda, before_sleep));
}

static void agenda_leave(struct agenda *agenda)
{
    if (--agenda->stream_count > 0)
        return;
    agenda->before_sleep.loop->data = NULL;
    uv_close((uv_handle_t *)&agenda->before_sleep, on_agenda_closed);
}

static void receive(struct stream *stream)
{
    char shared[READ_SIZE];
    ssize_t count = recv(stream->fd, shared, sizeof shared, 0);
    if (count > 0) {
        struct slice bytes = {shared, (size_t)count};
        buffer_append(&stream->input.buffer, slice_skip(bytes, offer(stream, bytes)));
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        stream->input_ended = true;
        stream->events->on_end(count == 0 ? 0 : -errno, stream->arg);
    }
}

/* Only here is a drain reported, so that a fast writer gives the rest of the loop its turn. */
static void send_more(struct stream *stream)
{
    stream->blocked = false;
    stream_flush(stream);
    if (!stream->congested || stream_backlog(stream) > 0)
        return;
    stream->congested = false;
    if (stream->events->on_drain)
        stream->events->on_drain(stream->arg);
}

static void on_ready(int events, void *arg)
{
    struct stream *stream = arg;
    struct agenda *agenda = stream->agenda;

    stream->calling = true;
    if (events & UV_PRIORITIZED)
        stream_break(stream);
    if (events & UV_WRITABLE)
        send_more(stream);
    if ((events & UV_READABLE) && stream->fd >= 0)
        receive(stream);
    leave_callbacks(stream);
    settle(agenda);
}

struct stream *stream_new(uv_loop_t *loop, int fd, int64_t patience_ms,
                          const struct stream_events *events, void *arg)
{
    struct stream *stream = xmalloc(sizeof *stream);
    *stream = (struct stream){
        .agenda = agenda_join(loop),
        .fd = fd,
        .poller = poller_new(loop, fd, UV_READABLE, on_ready, stream),
        .events = events,
        .arg = arg,
        .patience_ms = patience_ms,
    };
    return stream;
}

void stream_break(struct stream *stream)
{
    stream->broken = true;
    stream->blocked = false;
    backlog_drop(&stream->output, stream_backlog(stream));
    list_append(&stream->agenda->due, &stream->due);
}

static void on_patience_over(void *arg)
{
    struct stream *stream = arg;
    if (stream->blocked)
        stream_break(stream);
}

static void wait_for_room(struct stream *stream)
{
    stream->blocked = true;
    if (stream->patience_ms == 0)
        return;
    if (!stream->patience)
        stream->patience = timer_new(stream->agenda->before_sleep.loop, on_patience_over, stream);
    timer_start(stream->patience, stream->patience_ms);
}

/* Sends the backlog and then more in one system call, and keeps what the socket does not take. */
static void transmit(struct stream *stream, struct slice more)
{
    struct slice waiting = backlog_bytes(&stream->output);
    struct iovec pieces[] = {{(void *)waiting.data, waiting.length},
                             {(void *)more.data, more.length}};
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = ARRAY_LEN(pieces)};
    ssize_t result = more.length ? sendmsg(stream->fd, &message, MSG_NOSIGNAL)
                                 : send(stream->fd, waiting.data, waiting.length, MSG_NOSIGNAL);
    if (result < 0 && errno != EAGAIN && errno != EINTR) {
        stream_break(stream);
        return;
    }

    size_t count = result < 0 ? 0 : (size_t)result;
    size_t from_backlog = MIN(count, waiting.length);
    stream->sent += count;
    backlog_drop(&stream->output, from_backlog);
    buffer_append(&stream->output.buffer, slice_skip(more, count - from_backlog));
    if (stream_backlog(stream) > 0)
        wait_for_room(stream);
}

struct buffer *stream_output(struct stream *stream)
{
    if (!stream->unflushed.owner)
        list_append(&stream->agenda->unflushed, &stream->unflushed);
    return &stream->output.buffer;
}

void stream_write(struct stream *stream, struct slice bytes)
{
    if (stream->broken)
        return;
    struct buffer *output = stream_output(stream);
    if (bytes.length >= DIRECT_WRITE_SIZE && !stream->blocked)
        transmit(stream, bytes);
    else
        buffer_append(output, bytes);
    if (stream_backlog(stream) >= CONGESTED_SIZE)
        stream->congested = true;
}

void stream_flush(struct stream *stream)
{
    list_remove(&stream->unflushed);
    if (stream->broken)
        backlog_drop(&stream->output, stream_backlog(stream));
    if (stream_backlog(stream) > 0 && !stream->blocked)
        transmit(stream, (struct slice){0});
    if (stream->shutdown_wanted && stream_backlog(stream) == 0) {
        stream->shutdown_wanted = false;
        shutdown(stream->fd, SHUT_WR);
    }
    update_interest(stream);
}

void stream_shutdown(struct stream *stream)
{
    stream->shutdown_wanted = true;
    list_append(&stream->agenda->unflushed, &stream->unflushed);
}

void stream_stop_input(struct stream *stream)
{
    shutdown(stream->fd, SHUT_RD);
}

bool stream_is_congested(const struct stream *stream)
{
    return stream->congested;
}

size_t stream_backlog(const struct stream *stream)
{
    return backlog_bytes(&stream->output).length;
}

uint64_t stream_sent(const struct stream *stream)
{
    return stream->sent;
}

uint64_t stream_unacknowledged(const struct stream *stream)
{
    int count;
    return net_is_tcp(stream->fd) && ioctl(stream->fd, SIOCOUTQ, &count) == 0 ? (uint64_t)count : 0;
}

void stream_pause(struct stream *stream)
{
    stream->paused = true;
}

void stream_resume(struct stream *stream)
{
    if (!stream->paused)
        return;
    stream->paused = false;
    stream->resumed = true;
    list_append(&stream->agenda->due, &stream->due);
}

static void destroy(struct stream *stream)
{
    agenda_leave(stream->agenda);
    buffer_release(&stream->input.buffer);
    buffer_release(&stream->output.buffer);
    free(stream);
}

int stream_detach(struct stream *stream)
{
    int fd = take_fd(&stream->fd);
    poller_free(stream->poller);
    timer_free(stream->patience);
    list_remove(&stream->unflushed);
    list_remove(&stream->due);
    if (!stream->calling)
        destroy(stream);
    return fd;
}

void stream_free(struct stream *stream)
{
    if (stream)
        close(stream_detach(stream));
}

void stream_reset(struct stream *stream)
{
    struct linger at_once = {.l_onoff = 1, .l_linger = 0};
    setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    stream_free(stream);
}
