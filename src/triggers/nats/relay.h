/* relay.h: carries what cnats's threads receive to the loop.
 *
 * cnats may call back a little after its connection has been destroyed, so a relay is counted: the
 * loop has one reference, and so has each source of callbacks until its last one. */
#pragma once

#include <nats/nats.h>
#include <uv.h>

#include "base/error.h"

struct relay;

enum relay_line { RELAY_MESSAGES, RELAY_REPLIES, RELAY_LINES };

/* What has happened, apart from arrivals, since it was last taken. */
struct relay_news {
    int64_t dropped; /* for want of room */
    bool is_refused, is_closed;
    struct error refusal, closure;
};

/* Loop thread. wake is called there when there is more to take, until relay_close. */
struct relay *relay_new(uv_loop_t *loop, void (*wake)(void *arg), void *arg);
void relay_close(struct relay *relay);

/* The oldest of a line, which the caller destroys; or NULL. */
natsMsg *relay_take(struct relay *relay, enum relay_line line);
size_t relay_waiting(struct relay *relay, enum relay_line line);
struct relay_news relay_take_news(struct relay *relay);

/* Any thread. */
void relay_ref(struct relay *relay);
void relay_unref(void *arg); /* untyped, to serve as a callback */

/* Callbacks for cnats, with the relay as closure. relay_on_closed gives up a reference. */
void relay_on_message(natsConnection *connection, natsSubscription *from, natsMsg *msg, void *arg);
void relay_on_reply(natsConnection *connection, natsSubscription *from, natsMsg *msg, void *arg);
void relay_on_error(natsConnection *connection, natsSubscription *from, natsStatus status,
                    void *arg);
void relay_on_closed(natsConnection *connection, void *arg);
