/* jetstream.h: JetStream's API, which is JSON requests on subjects under $JS.
 *
 * cnats has functions for these, but each one blocks for its round trip. */
#pragma once

#include "triggers/nats/link.h"

#define NANOSECONDS_IN_MS ((int64_t)1000 * 1000)

/* What can be said of a message, to the subject for acknowledging it. */
#define JETSTREAM_DONE "+ACK"
#define JETSTREAM_AGAIN "-NAK"
#define JETSTREAM_WORKING "+WPI"

/* What that subject itself says about the message. */
struct jetstream_place {
    int64_t sequence; /* in the stream */
    int64_t stored_ms;
};

/* Sends to $JS.API. and the formatted rest. Takes request, which may be NULL. */
void jetstream_ask(struct link *link, json_t *request, link_done_fn *done, void *arg,
                   const char *format, ...) PRINTF_LIKE(5, 6);

/* Asks which streams take a subject. */
void jetstream_ask_streams(struct link *link, const char *subject, link_done_fn *done, void *arg);

/* Reads what a link_done_fn was given. Fails with -ENOTSUP if nothing answers, -ENOENT for no such
 * stream or consumer, -EINVAL for a message that is too large. The caller owns *ret. */
int jetstream_read(int result, const char *reason, natsMsg *reply, json_t **ret, struct error *err);

/* False if this is no such subject. Accepts NULL. */
bool jetstream_read_place(const char *ack_subject, struct jetstream_place *ret);
