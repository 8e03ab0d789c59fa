/* queue.h: durable mailboxes of events, and what becomes of those events. Loop thread only.
 *
 *                  ┌─ delayed ─┐               ┌─► gone, or a result
 *   QUEUE_ADD ─────┴───────────┴─► due ─ SETTLE┤
 *                                   ▲          └─► dead letter ─► QUEUE_PURGE
 *                                   └── QUEUE_REPLAY ──┘
 *
 * A mailbox exists while it holds events; address.h has the names. Each due event and each dead
 * letter has an id. Ids rise and are never used twice, so an event that moves gets a new one. There
 * are no leases: a reader remembers how far it has read, and an event stays until it is settled.
 * Events, labels, outcomes and records are text that the queue never looks into.
 *
 * Every call calls done exactly once, never before returning. Until then it borrows the writes, and
 * whatever a query or a write points to.
 * Callbacks come in the order in which things happened. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "base/slice.h"

enum {
    QUEUE_SLICE = 256,        /* the most that one step of a bulk job touches */
    QUEUE_LOG_RECORDS = 1000, /* that each log keeps */
    QUEUE_LOG_MARKS = 50000,  /* likewise */
    QUEUE_WRITE_MARKS = 2,
};

/* A reader gets no more from a mailbox while this much of what it has read is unsettled. */
#define QUEUE_WINDOW_BYTES (8 * MIB)

struct queue;

/* A mailbox after a commit that changed it. */
struct queue_change {
    const char *mailbox;
    int64_t due, delayed;
    bool gained, lost; /* due events */
};

struct queue_options {
    const char *url;      /* "sqlite:PATH", or "nats://..." as in docs/jetstream.md */
    int64_t capacity;     /* bytes of events, results, keys and dead letters */
    int64_t retention_ms; /* of results and keys */
    /* Comes before the done of the commit, and also when delayed events fall due. */
    void (*on_change)(const struct queue_change *change, void *arg);
    void *arg;
    /* Another opener has taken the queue over, so every call fails from now on. May be NULL. It
     * must not close the queue. */
    void (*on_fenced)(void *arg);
};

/* Writing */

enum queue_action {
    /* Stores event for each recipient, unless key, marks or position make it a duplicate. While
     * mailbox, if given, holds events, it goes there instead, so as not to overtake them. Appends
     * records to log. count is how many recipients it is for. */
    QUEUE_ADD,
    /* Appends records to log, unless position makes them duplicates. */
    QUEUE_RECORD,
    /* Stores event as a dead letter of mailbox, with verdict. */
    QUEUE_ADD_DEAD,

    /* The rest work on a full queue. */
    QUEUE_BEGIN,  /* marks event id; a duplicate if it was marked before */
    QUEUE_SETTLE, /* removes event id; verdict gives its result and may make it a dead letter */
    QUEUE_REPLAY, /* turns dead letter id into an event of the one recipient */
    QUEUE_PURGE,  /* removes dead letter id */
    QUEUE_FORGET, /* removes log */

    /* Each takes a slice of mailbox, oldest first. count is how many; 0 once it is empty. */
    QUEUE_MOVE, /* to every recipient */
    QUEUE_BURY, /* to the dead letters, with verdict */
    QUEUE_DROP,
};

struct queue_recipient {
    const char *mailbox;
    const char *function; /* whom a dead letter would name, unless its verdict does */
    struct slice if_busy; /* if given, a mailbox with due events gets this in log, not the event */
};

struct queue_verdict {
    bool dead;
    const char *function; /* may be NULL */
    struct slice summary; /* short, for lists of dead letters */
    struct slice outcome;
};

struct queue_write {
    enum queue_action action;
    int64_t id;
    const char *mailbox;
    const struct queue_recipient *recipients;
    size_t recipient_count;

    struct slice event;
    struct slice label; /* short, for lists of dead letters */
    int64_t due_ms;     /* since 1970, or 0 for now */
    const char *result; /* a name under which to keep the outcome, or NULL */
    struct queue_verdict verdict;
    /* Another event cannot be settled until this one is stored, as with a reply. So that a full
     * queue can drain, it is taken if each mailbox that gets it has few events due. */
    bool is_sequel;

    const char *key;   /* a duplicate if it was used within the retention time; may be NULL */
    struct slice memo; /* what such a duplicate gets as its text */

    const char *log;
    const struct slice *records;
    size_t record_count;
    bool has_position; /* a duplicate unless position is above the log's, which it then becomes */
    int64_t position;
    /* A duplicate if the log has the first; otherwise it gets all that are not NULL. Unlike keys
     * they are kept by count, so that a steady stream of them cannot fill the queue. */
    const char *marks[QUEUE_WRITE_MARKS];

    /* Filled in by the commit. A write that fails changes nothing: -EALREADY for a duplicate,
     * -ENOENT for no such id, -ENOBUFS for a full queue, -ENOSPC for a full disk. */
    int code;
    int64_t count;
    char *text; /* the memo, or the name of the result that a settling made; the caller frees it */
};

/* Reading */

enum queue_question {
    QUEUE_MAIL,      /* id, begun, event, cursor: what each cursor may read next */
    QUEUE_MAILBOXES, /* name, due, delayed: those that start with name, past after_name */
    QUEUE_LOGS,      /* name: those past after_name */
    QUEUE_RECORDS,   /* text: the last limit of the log name, oldest first */
    QUEUE_RESULT,    /* time_ms, text: the result name; one with neither is pending */
    QUEUE_LETTERS,   /* id, time_ms, name (mailbox), function, label, summary: those past id */
    QUEUE_LETTER,    /* the same of dead letter id, with event and text (outcome) */
    QUEUE_CENSUS,    /* name, due, delayed, dead: each namespace that has events or dead letters */
    QUEUE_LETTER_COUNTS, /* name (a mailbox), function, dead, time_ms (the newest's): of the dead
                          * letters of each trigger and function, up to limit of those */
};

enum queue_stop {
    QUEUE_AT_END,
    QUEUE_AT_WINDOW,   /* until an event is settled */
    QUEUE_AT_PAGE_END, /* ask again */
};

struct queue_cursor {
    const char *mailbox;
    int64_t after;        /* the id of the last event read */
    int64_t window;       /* how many may be read and not yet settled */
    enum queue_stop stop; /* filled in */
};

struct queue_query {
    enum queue_question question;
    const char *name, *after_name;
    int64_t id, limit;
    /* Of dead letters. NULL is any; without a namespace, the other two must be NULL. */
    const char *namespace, *trigger, *function;
    bool newest_first; /* of dead letters; then an id of 0 is before them all */
    struct queue_cursor *cursors;
    size_t cursor_count;
};

/* Each question says which members it fills. */
struct queue_entry {
    int64_t id, time_ms, due, delayed, dead;
    size_t cursor;
    bool begun;
    char *name, *function, *label, *summary, *event, *text;
};

/* Valid during the callback. */
struct queue_result {
    /* 0, or a negative errno that error explains: then no write took effect. -EBUSY is a queue that
     * is out of reach; a commit cut off by that may yet be seen by the next opener. */
    int code;
    struct error error;

    struct queue_entry *entries;
    size_t count;
    bool more;         /* the page was full */
    int64_t newest_id; /* that anything has had */
    int64_t position;  /* for QUEUE_RECORDS */
    int64_t bytes;     /* for QUEUE_CENSUS: what counts against the capacity */
};

typedef void queue_done_fn(struct queue_result *result, void *arg);

/* Fails where queue_open would, but takes nothing over and asks no server. */
int queue_check(const char *url, struct error *err);

/* False only if no queue was ever opened there. Does not block, so a remote one always exists. */
bool queue_exists(const char *url);

/* Does not block: a queue that cannot be reached fails its calls until it can. Copies options. */
int queue_open(uv_loop_t *loop, const struct queue_options *options, struct queue **ret,
               struct error *err);

/* Sees every commit that has been acknowledged. */
void queue_read(struct queue *queue, const struct queue_query *query, queue_done_fn *done,
                void *arg);

/* Applies the writes in order, as one step. They are on disk by done. A failure may have taken
 * effect only if its error says so, or is -EBUSY. */
void queue_commit(struct queue *queue, struct queue_write *writes, size_t count,
                  queue_done_fn *done, void *arg);

/* Replaces the file with a copy of the queue as it is at one moment before done, in the form of
 * queue.db whatever the driver. Other calls go on meanwhile, and may finish first. Copies path. */
void queue_export(struct queue *queue, const char *path, queue_done_fn *done, void *arg);

/* Fills the queue from such a file, as one step that other calls wait for, whatever its capacity.
 * -EEXIST if it holds anything, even a log or a key; else -EINVAL if the file is not a sound queue.
 * Ids are raised by the newest that this queue has had. Copies path. */
void queue_import(struct queue *queue, const char *path, queue_done_fn *done, void *arg);

/* From now on calls fail rather than wait for a server that is away, and the queue is not taken
 * from another opener. True if no call is pending, so that queue_close has none to wait for. */
bool queue_wind_down(struct queue *queue);

/* Blocks until pending calls have finished. They must start no others. */
void queue_close(struct queue *queue);

/* Leaves no entries. */
void queue_result_release(struct queue_result *result);
