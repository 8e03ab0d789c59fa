#include "http/stream.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/list.h"
#include "base/net.h"
#include "base/poller.h"
#include "base/rights.h"
#include "base/timer.h"
#include "http/cipher.h"
#include "http/pace.h"
#include "http/spool.h"

enum {
    READ_SIZE = 64 * KIB,
    BULK_READ_SIZE = 256 * KIB,   /* once a read has been full, unless the owner wants no more */
    DIRECT_WRITE_SIZE = 16 * KIB, /* from here on, a copy costs more than a system call */
    CONGESTED_SIZE = 128 * KIB,
};

/* The work that the streams of one loop have put off. */
struct agenda {
    uv_prepare_t before_sleep;
    struct list unflushed, due;
    size_t stream_count;
    struct buffer opened; /* lent to the stream whose cipher has just had input */
};

struct stream {
    struct agenda *agenda;
    struct list_node unflushed, due;
    int fd; /* negative once freed */
    struct poller *poller;
    const struct stream_events *events;
    void *arg;

    struct spool input, output;
    uint64_t sent;
    struct cipher *cipher;
    struct buffer unsealed; /* with a cipher, writes gather here and output is what it made */

    struct pace_rule pace_rule;
    struct pace pace;
    struct timer *patience; /* made when the socket first fills */

    bool calling; /* one of its callbacks runs, so its memory must stay */
    bool paused, resumed, input_ended, in_bulk;
    bool blocked, congested, shutdown_wanted;
    bool broken, broken_reported;
};

/* A paused stream goes on reading until it holds something. So a pause usually costs no system
 * call, and a peer that leaves meanwhile is noticed. */
static void update_interest(struct stream *stream)
{
    int events = 0;
    if (!stream->input_ended && spool_bytes(&stream->input).length == 0)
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
    spool_drop(&stream->input, offer(stream, spool_bytes(&stream->input)));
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
    struct agenda *agenda = CONTAINER_OF(handle, struct agenda, before_sleep);
    buffer_release(&agenda->opened);
    free(agenda);
}

static void agenda_leave(struct agenda *agenda)
{
    if (--agenda->stream_count > 0)
        return;
    agenda->before_sleep.loop->data = NULL;
    uv_close((uv_handle_t *)&agenda->before_sleep, on_agenda_closed);
}

static void take_input(struct stream *stream, struct slice bytes)
{
    buffer_append(&stream->input.buffer, slice_skip(bytes, offer(stream, bytes)));
}

static void end_input(struct stream *stream, int error)
{
    stream->input_ended = true;
    stream->events->on_end(error, stream->arg);
}

static void drop_cipher(struct stream *stream)
{
    if (stream->cipher)
        stream->cipher->driver->free(stream->cipher);
    stream->cipher = NULL;
}

static void decipher(struct stream *stream, struct slice bytes)
{
    struct buffer *opened = &stream->agenda->opened;
    opened->length = 0;
    enum cipher_verdict verdict =
        stream->cipher->driver->open(stream->cipher, bytes, opened, &stream->output.buffer);
    if (verdict == CIPHER_UNSPOKEN) {
        drop_cipher(stream);
        take_input(stream, bytes);
    } else if (verdict == CIPHER_FAILED) {
        stream_flush(stream);
        end_input(stream, -EPROTO);
    } else {
        if (verdict == CIPHER_ENDED)
            stream_stop_input(stream);
        list_append(&stream->agenda->unflushed, &stream->unflushed);
        stream->resumed = true; /* Its owner may want to weigh it, even if nothing came out. */
        take_input(stream, buffer_slice(opened));
    }
}

static void receive(struct stream *stream)
{
    char shared[BULK_READ_SIZE];
    size_t size = stream->in_bulk && !stream->paused ? BULK_READ_SIZE : READ_SIZE;
    ssize_t count = recv(stream->fd, shared, size, 0);
    stream->in_bulk = count >= (stream->in_bulk ? DIRECT_WRITE_SIZE : READ_SIZE);
    if (count > 0 && stream->cipher)
        decipher(stream, (struct slice){shared, (size_t)count});
    else if (count > 0)
        take_input(stream, (struct slice){shared, (size_t)count});
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        end_input(stream, count == 0 ? 0 : -errno);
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

struct stream *stream_new_in(struct poller_line *line, uv_loop_t *loop, int fd, int64_t patience_ms,
                             const struct stream_events *events, void *arg)
{
    struct stream *stream = xmalloc(sizeof *stream);
    *stream = (struct stream){
        .agenda = agenda_join(loop),
        .fd = fd,
        .poller = line ? poller_new_in(line, fd, UV_READABLE, on_ready, stream)
                       : poller_new(loop, fd, UV_READABLE, on_ready, stream),
        .events = events,
        .arg = arg,
        .pace_rule.patience_ms = patience_ms,
    };
    return stream;
}

struct stream *stream_new(uv_loop_t *loop, int fd, int64_t patience_ms,
                          const struct stream_events *events, void *arg)
{
    return stream_new_in(NULL, loop, fd, patience_ms, events, arg);
}

void stream_require_rate(struct stream *stream, int64_t bytes_per_second)
{
    stream->pace_rule.least_rate = bytes_per_second;
}

void stream_expect_bulk(struct stream *stream)
{
    /* What does not fit has to be copied. The kernel doubles this, and sizes TCP's by itself. */
    if (!net_is_tcp(stream->fd))
        setsockopt(stream->fd, SOL_SOCKET, SO_SNDBUF, &(int){BULK_READ_SIZE}, sizeof(int));
}

void stream_encipher(struct stream *stream, struct cipher *cipher)
{
    stream->cipher = cipher;
}

bool stream_is_enciphered(const struct stream *stream)
{
    return stream->cipher != NULL;
}

static void drop_output(struct stream *stream)
{
    spool_drop(&stream->output, spool_bytes(&stream->output).length);
    buffer_release(&stream->unsealed);
}

void stream_break(struct stream *stream)
{
    stream->broken = true;
    stream->blocked = false;
    drop_output(stream);
    list_append(&stream->agenda->due, &stream->due);
}

static void on_patience_over(void *arg)
{
    struct stream *stream = arg;
    if (stream->blocked)
        stream_break(stream);
}

static void wait_for_room(struct stream *stream, size_t just_sent)
{
    stream->blocked = true;
    if (stream->pace_rule.patience_ms == 0)
        return;
    uv_loop_t *loop = stream->agenda->before_sleep.loop;
    if (!stream->patience)
        stream->patience = timer_new(loop, on_patience_over, stream);
    pace_credit(&stream->pace, stream->pace_rule, uv_now(loop), just_sent);
    timer_start(stream->patience, pace_wait(&stream->pace, stream->pace_rule, uv_now(loop)));
}

/* Sends the backlog and then more in one system call, and keeps what the socket does not take. */
static void transmit(struct stream *stream, struct slice more)
{
    struct slice waiting = spool_bytes(&stream->output);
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
    spool_drop(&stream->output, from_backlog);
    buffer_append(&stream->output.buffer, slice_skip(more, count - from_backlog));
    if (stream_backlog(stream) > 0)
        wait_for_room(stream, count);
    else
        pace_stop(&stream->pace);
}

struct buffer *stream_output(struct stream *stream)
{
    if (!stream->unflushed.owner)
        list_append(&stream->agenda->unflushed, &stream->unflushed);
    return stream->cipher ? &stream->unsealed : &stream->output.buffer;
}

void stream_write(struct stream *stream, struct slice bytes)
{
    if (stream->broken)
        return;
    struct buffer *output = stream_output(stream);
    if (bytes.length >= DIRECT_WRITE_SIZE && !stream->blocked && !stream->cipher)
        transmit(stream, bytes);
    else
        buffer_append(output, bytes);
    if (stream_backlog(stream) >= CONGESTED_SIZE)
        stream->congested = true;
}

static void seal(struct stream *stream)
{
    struct cipher *cipher = stream->cipher;
    struct buffer *wire = &stream->output.buffer;
    if (!cipher->driver->seal(cipher, buffer_slice(&stream->unsealed), wire))
        stream_break(stream);
    else if (stream->shutdown_wanted)
        cipher->driver->finish(cipher, wire);
    buffer_release(&stream->unsealed);
}

void stream_flush(struct stream *stream)
{
    list_remove(&stream->unflushed);
    if (stream->broken)
        drop_output(stream);
    else if (stream->cipher)
        seal(stream);
    if (stream_backlog(stream) > 0 && !stream->blocked)
        transmit(stream, (struct slice){0});
    if (stream->cipher && stream_backlog(stream) == 0)
        buffer_release(&stream->output.buffer); /* An idle cipher is heavy enough by itself. */
    if (stream->shutdown_wanted && stream_backlog(stream) == 0) {
        stream->shutdown_wanted = false;
        shutdown(stream->fd, SHUT_WR);
    }
    update_interest(stream);
}

void stream_flush_with(struct stream *stream, int enclosed_fd)
{
    ssize_t count = rights_send(stream->fd, spool_bytes(&stream->output), &enclosed_fd, 1);
    if (count > 0) {
        stream->sent += (size_t)count;
        spool_drop(&stream->output, (size_t)count);
    }
    stream_flush(stream);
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
    return spool_bytes(&stream->output).length + stream->unsealed.length;
}

size_t stream_weigh(const struct stream *stream)
{
    size_t in_cipher = stream->cipher ? stream->cipher->driver->weigh(stream->cipher) : 0;
    return stream->input.buffer.capacity + stream->output.buffer.capacity +
           stream->unsealed.capacity + in_cipher;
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
    stream_wake(stream);
}

void stream_wake(struct stream *stream)
{
    stream->resumed = true;
    list_append(&stream->agenda->due, &stream->due);
}

static void destroy(struct stream *stream)
{
    agenda_leave(stream->agenda);
    buffer_release(&stream->input.buffer);
    buffer_release(&stream->output.buffer);
    buffer_release(&stream->unsealed);
    drop_cipher(stream);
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
