/* session.h: one AMQP connection, as its thread sees it. Every call may block, within a deadline,
 * and after an error only session_close is of use. */
#pragma once

#include "triggers/amqp/rabbitmq.h"
#include "triggers/remote/companion.h"
#include "triggers/remote/peer.h"

/* The channel that carries messages. */
enum { SESSION_CHANNEL = 1 };

struct session {
    struct peer peer;
    char *vhost, *name;
    int heartbeat_s;
    struct companion *companion;
    amqp_connection_state_t connection;
};

/* Copies what it needs, for the loop to hand to the thread. */
struct session session_of(const struct source_options *options);
void session_release(struct session *session);

/* Connects, logs in and opens the channel. */
int session_open(struct session *session, struct companion *companion, struct error *err);

/* Takes leave if polite, which makes sure that the broker has read all that was sent. */
void session_close(struct session *session, bool polite);

/* For the status that a call returned, and for a call that waits for the broker's answer. */
int session_check(const struct session *session, int status, struct error *err);
int session_check_answer(const struct session *session, struct error *err);

/* Declares a durable queue, unless there is one of that name, however it was declared. */
int session_ensure_queue(struct session *session, const char *name, struct error *err);

/* Passes handle the frames that have come, or waits briefly for a frame or a note if none has.
 * Frames last until handle returns. This is also what sends and expects heartbeats. Gives -EMSGSIZE
 * if the broker closed the channel over a message's size. */
typedef int session_frame_fn(const amqp_frame_t *frame, void *arg, struct error *err);
int session_receive(struct session *session, session_frame_fn *handle, void *arg,
                    struct error *err);
