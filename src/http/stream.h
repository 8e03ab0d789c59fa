/* stream.h: the bytes of one connected socket, with no knowledge of what they mean.
 *
 * Writes gather in a buffer and leave together, when the current read has been handled or else
 * before the loop sleeps. Input is lent from one buffer that all streams share, and is copied only
 * if its owner pauses. No function here calls back before it returns, and every callback may free
 * the stream. Streams keep what they share in loop->data. Loop thread only. */
#pragma once

#include <uv.h>

#include "base/buffer.h"

struct cipher;
struct poller_line;
struct stream;

struct stream_events {
    /* Returns how many bytes it took; the rest is offered again. It may take none only if it
     * pauses. After stream_resume it is called at least once, if need be with no bytes. */
    size_t (*on_data)(struct slice bytes, void *arg);
    /* All input has been taken. error is 0 for an orderly end, else a negative errno. */
    void (*on_end)(int error, void *arg);
    /* Optional. The stream is no longer congested. */
    void (*on_drain)(void *arg);
    /* Optional. The peer takes nothing more, so writes are dropped. Input may still follow. */
    void (*on_broken)(void *arg);
};

/* Takes the socket and borrows events. A peer that accepts no output for patience_ms breaks the
 * stream; with 0 that deadline is the owner's to keep. */
struct stream *stream_new(uv_loop_t *loop, int fd, int64_t patience_ms,
                          const struct stream_events *events, void *arg);

/* Likewise for a non-blocking socket that takes its turn in line, unless that is NULL. */
struct stream *stream_new_in(struct poller_line *line, uv_loop_t *loop, int fd, int64_t patience_ms,
                             const struct stream_events *events, void *arg);

/* A peer that accepts output more slowly than this runs out of patience too: see pace.h. */
void stream_require_rate(struct stream *stream, int64_t bytes_per_second);

/* Makes room in the socket for what another stream reads at once. */
void stream_expect_bulk(struct stream *stream);

/* Takes a cipher, before any byte has passed. It is dropped if the peer starts in plain text. */
void stream_encipher(struct stream *stream, struct cipher *cipher);
bool stream_is_enciphered(const struct stream *stream);

/* The buffer to append a few bytes to, valid until the next call on the stream. */
struct buffer *stream_output(struct stream *stream);
void stream_write(struct stream *stream, struct slice bytes);

/* Sends now as much as the socket takes. */
void stream_flush(struct stream *stream);

/* The same on a Unix socket, with a borrowed descriptor. That is left out if it cannot go now. */
void stream_flush_with(struct stream *stream, int enclosed_fd);

/* Ends the output, once all of it has been sent. */
void stream_shutdown(struct stream *stream);

/* Brings on_end forward: it follows the input that has already arrived. */
void stream_stop_input(struct stream *stream);

/* Drops the output and reports on_broken. */
void stream_break(struct stream *stream);

/* True from when too much output waits until on_drain. */
bool stream_is_congested(const struct stream *stream);

/* Bytes that wait to be sent, and bytes that the socket has ever taken. */
size_t stream_backlog(const struct stream *stream);
uint64_t stream_sent(const struct stream *stream);

/* The memory that it holds for bytes on their way in or out. */
size_t stream_weigh(const struct stream *stream);

/* Of those that a TCP socket has taken, how many the peer has not acknowledged. Otherwise 0. */
uint64_t stream_unacknowledged(const struct stream *stream);

/* Holds back on_data. */
void stream_pause(struct stream *stream);
void stream_resume(struct stream *stream);

/* Has on_data called before the loop sleeps, if need be with no bytes, unless it is paused. */
void stream_wake(struct stream *stream);

/* Each of these frees the stream and drops its backlog. */
void stream_free(struct stream *stream);  /* accepts NULL */
void stream_reset(struct stream *stream); /* a TCP peer sees an error, not an end */
int stream_detach(struct stream *stream); /* returns the socket, still open */
