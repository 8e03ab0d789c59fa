/* link.h: one connection and its thread, as the loop sees them, and the notes between the two.
 *
 * A source has one link that consumes and, once it has something to publish, another for that.
 * RabbitMQ stops reading from a connection that publishes while it is short of memory or disk, and
 * the acknowledgements that would relieve it must not wait behind that. */
#pragma once

#include "triggers/amqp/session.h"

enum note_kind {
    /* To the consumer. */
    NOTE_ACKNOWLEDGE, /* the number of a delivery */
    /* From it. */
    NOTE_CONSUMING,
    NOTE_DELIVERY, /* number, event, redelivered */
    NOTE_BACKLOG,  /* number */
    /* To the publisher. */
    NOTE_PUBLISH, /* number, event with its topic, correlation */
    /* From it. */
    NOTE_PUBLISHED, /* that number, result, and text if that is an error */
    NOTE_BLOCKED,   /* text, or NULL when it is over */
};

struct note {
    struct list_node node;
    enum note_kind kind;
    int64_t number;
    int result;
    bool redelivered;
    char *text;
    struct event event;
    struct buffer correlation;
};

struct note *note_new(enum note_kind kind, int64_t number);

/* Takes it out of its list first. Accepts NULL. */
void note_free(struct note *note);
void note_free_all(struct list *notes);

struct link;

/* A thread's work on an open session. Returns 0 once it is dismissed. */
typedef int link_work_fn(struct session *session, const json_t *config, struct error *err);

struct link_events {
    link_work_fn *work;
    /* The note is freed on return. */
    void (*heard)(struct note *note, void *arg);
    /* The link is gone. reason is empty if it was dismissed. */
    void (*ended)(const char *reason, void *arg);
};

/* The work gets a copy of the config, in which prefetch is always given. */
int link_start(const struct source_options *options, const struct link_events *events, void *arg,
               struct link **ret, struct error *err);

void link_tell(struct link *link, struct note *note);

/* Has it act on what it was told, and take leave of the broker. */
void link_dismiss(struct link *link);

/* Ends it at once, with no more events. Accepts NULL. */
void link_abandon(struct link *link);

/* The two kinds of work. */
link_work_fn consumer_work, publisher_work;
