/* source.h: all that a broker's trigger controller has to write: receive, acknowledge, publish.
 *
 *     broker ──► source ── inlet_push ──► lane ──► router ──► function
 *                  ▲                       │
 *                  └── acknowledge, ◄──────┘  order, retries, batches, replies, dead letters
 *                      release, publish
 *
 * A *source* is the driver's connection for one lane of one trigger, and the *inlet* is the
 * library's end of it. Everything here happens on the loop's thread, and must not block it. No
 * inlet function calls the driver before it returns, so the driver may call them from anywhere. */
#pragma once

#include <uv.h>

#include "model/event.h"

struct inlet;
struct source; /* each driver defines its own */

/* By which a driver knows a message again. */
struct receipt {
    int64_t number;
    int32_t partition;
    char *text; /* owned by the message; or NULL */
};

/* Once pushed, the library's. The driver gets exactly one acknowledge or release for it, unless the
 * inlet fails or the source is closed first. */
struct message {
    /* The driver offers the attributes that the broker knows, above all an id that is the same
     * each time the broker hands the message out. The library supplies the rest, and unwraps a
     * structured CloudEvent. */
    struct event event;
    struct receipt receipt;
    /* Messages that share this text are delivered one after another. Owned; NULL for no order. */
    char *order;
    /* For at-most-once from a broker that may forget an acknowledgement, in a hand-over. Such a
     * message is queued first and acknowledged after, and is dropped if it is redelivered and one
     * with its fingerprint was queued lately. Owned, and of at most 64 bytes; or NULL. */
    char *fingerprint;
    bool redelivered;
};

/* A reply or a dead letter. Lasts until inlet_published, or until the source is closed. */
struct publication {
    const char *topic;
    const struct event *event;
    const struct event *cause; /* what the function was called with; the first of a batch */
    bool is_dead_letter;
    int strikes; /* for the driver to count in; 0 at first, and kept from one try to the next */
};

/* Lasts until the source is closed. */
struct source_options {
    uv_loop_t *loop;
    const json_t *config; /* valid, and with the type's defaults filled in */
    const json_t *secret; /* the text of each key of spec.secret; empty without one */
    const char *consumer; /* kaon.NAMESPACE.TRIGGER, and .FUNCTION unless it is the main lane */
    const char *lane;     /* that function's name, or "" */
    bool at_most_once;
    size_t window; /* how many unsettled messages are worth having: the size for a prefetch */
};

struct source_driver {
    const char *type;

    /* True if messages are to be moved to the built-in queue, acknowledged once they are on disk,
     * and delivered from there. That is for a source that cannot give each function of a fan-out
     * its own progress, or cannot wait for a call. The trigger then has one source. May be NULL. */
    bool (*hands_over)(const json_t *config, bool fans_out, bool at_most_once);

    /* Starts to connect. Cannot fail, except through inlet_fail. */
    struct source *(*open)(struct inlet *inlet, const struct source_options *options);

    /* There may be room again, after inlet_has_room said no. */
    void (*resume)(struct source *source);

    /* The broker may forget the message. The driver answers with inlet_acknowledged: for
     * at-most-once only when the broker has confirmed it, and otherwise as soon as it likes. */
    void (*acknowledge)(struct source *source, struct message *message);

    /* The message will not be delivered from here, so the broker should hand it out again. It is
     * freed on return. May be NULL. */
    void (*release)(struct source *source, const struct message *message);

    /* The driver answers with inlet_published, once the broker has it safely, within 30 s. */
    void (*publish)(struct source *source, struct publication *publication);

    /* Forgets every message and publication, sends the acknowledgements that it still has if that
     * takes under two seconds, and frees the source. Its only further call is inlet_closed. */
    void (*close)(struct source *source);
};

/* The whole of a controller's main. With NULL it is that of the built-in queue. */
int delivery_run(const struct source_driver *driver);

/* An empty message, to fill and push. */
struct message *message_new(void);

/* Whether to push another message of this order, which may be NULL. The answer is advice: what is
 * already on its way from the broker may be pushed all the same. */
bool inlet_has_room(struct inlet *inlet, const char *order);
void inlet_push(struct inlet *inlet, struct message *message);

/* The driver must then forget the message. If not confirmed, an at-most-once message is dropped. */
void inlet_acknowledged(struct inlet *inlet, struct message *message, bool confirmed);

/* result is 0, -EINVAL if the broker will never take this one, or another errno to have it tried
 * again. reason is for people. */
void inlet_published(struct inlet *inlet, struct publication *publication, int result,
                     const char *reason);

/* Releases the messages of this order whose calls are not running. Those that are running are
 * acknowledged if they succeed, and released if they do not. */
void inlet_withdraw(struct inlet *inlet, const char *order);

/* For the trigger's status. Connected means subscribed: what is published now will arrive. */
void inlet_connected(struct inlet *inlet);
/* For a driver whose library reconnects by itself. */
void inlet_disconnected(struct inlet *inlet, const char *format, ...) PRINTF_LIKE(2, 3);
/* For the others: has the source closed, and a new one opened after a pause. */
void inlet_fail(struct inlet *inlet, const char *format, ...) PRINTF_LIKE(2, 3);
/* A fault that leaves the connection as it is, for status.lastError. */
void inlet_complain(struct inlet *inlet, const char *format, ...) PRINTF_LIKE(2, 3);

/* How many messages the broker has yet to hand to this source. About once a second will do. */
void inlet_set_backlog(struct inlet *inlet, int64_t count);

void inlet_closed(struct inlet *inlet);
