/* link.h: a NATS connection with one subscription, on the loop's terms.
 *
 *     loop ── link ──► worker thread (wire.h) ──► cnats ──► server
 *               ▲                                   │
 *               └────── relay.h ◄── cnats's threads ┘
 *
 * Nothing here blocks, and no callback comes before the call that asked for it has returned. A link
 * does not reconnect: when it is lost it fails the inlet, and calls nothing more. */
#pragma once

#include <nats/nats.h>

#include "triggers/delivery/source.h"

struct link;

struct link_events {
    void (*ready)(void *arg);    /* the server has the subscription */
    void (*readable)(void *arg); /* link_take has more */
};

/* result is 0, -ENOENT if nobody listens, -EINVAL if the message is too large, or another errno;
 * reason explains it. The reply, which only a request has, is lent for the call. */
typedef void link_done_fn(int result, const char *reason, natsMsg *reply, void *arg);

/* Subscribes to subject, or if that is NULL to an inbox of its own. queue_group may be NULL. */
struct link *link_open(struct inlet *inlet, const struct source_options *options,
                       const char *subject, const char *queue_group,
                       const struct link_events *events, void *arg);

const char *link_subject(const struct link *link);

/* The subscription's next message, which the caller destroys; or NULL. Those that are not taken
 * wait up to a limit, past which they are dropped and the inlet is told. */
natsMsg *link_take(struct link *link);
size_t link_waiting(const struct link *link);

/* These three send in the order of the calls, and copy what they are given. */

/* Without confirmation. reply_to may be NULL. */
void link_send(struct link *link, const char *subject, const char *reply_to, const char *text);
/* Done once the server has read it. Of content, only headers and body are used. */
void link_publish(struct link *link, const char *subject, const struct event *content,
                  link_done_fn *done, void *arg);
/* Done at the first reply. If none comes in time, the link is lost. */
void link_request(struct link *link, const char *subject, const struct event *content,
                  link_done_fn *done, void *arg);

void link_unsubscribe(struct link *link);

/* Ends all callbacks, sends what it still can, calls inlet_closed, and frees the link. */
void link_close(struct link *link);
