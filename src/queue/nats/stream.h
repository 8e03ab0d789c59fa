/* stream.h: one stream of JetStream. Every call blocks, for a few seconds at most.
 *
 * -EBUSY means that NATS did not answer, or could not serve: a message that was being published may
 * still be stored. */
#pragma once

#include <nats/nats.h>

#include "base/buffer.h"
#include "queue/nats/location.h"

struct stream_state {
    int64_t first, last; /* sequence numbers */
    int64_t messages, bytes;
};

struct stream {
    struct location location;
    int64_t capacity; /* of the queue */
    char *subject;
    natsConnection *connection;

    /* Known after stream_prepare. */
    int64_t most_bytes;
    size_t largest_message;
};

/* Takes the location. */
void stream_init(struct stream *stream, const struct location *location, int64_t capacity);
void stream_release(struct stream *stream);

bool stream_is_connected(const struct stream *stream);

/* Connects, makes the stream if there is none, and checks that it is fit for a queue. */
int stream_prepare(struct stream *stream, struct stream_state *ret, struct error *err);

/* Connects if need be. */
int stream_look(struct stream *stream, struct stream_state *ret, struct error *err);

/* Stores the message after *last, which it then updates. If the stream ends elsewhere: -EAGAIN,
 * with that in *last. -ENOSPC if JetStream has no room. */
int stream_publish(struct stream *stream, struct slice message, int64_t *last, struct error *err);

/* Appends the message to out. -ENOENT if it is not there. */
int stream_get(struct stream *stream, int64_t sequence, struct buffer *out, struct error *err);

/* Calls take with each message from first to last, until it fails. -EPROTO if one is missing. */
typedef int stream_take_fn(int64_t sequence, struct slice message, void *arg, struct error *err);
int stream_scan(struct stream *stream, int64_t first, int64_t last, stream_take_fn *take, void *arg,
                struct error *err);

/* Removes the messages before this one. */
int stream_trim(struct stream *stream, int64_t sequence, struct error *err);

/* No less than what JetStream counts against most_bytes for a message of this length. */
int64_t stream_cost(const struct stream *stream, size_t length);
