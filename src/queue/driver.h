/* driver.h: what a back end of the queue implements. queue.h has the contract of each call, and
 * tests/unit/queue/contract_test.c holds every driver to it. */
#pragma once

#include "queue/queue.h"

/* A location is what follows "SCHEME:" in the URL. */
typedef int queue_open_fn(uv_loop_t *loop, const char *location,
                          const struct queue_options *options, struct queue **ret,
                          struct error *err);

typedef int queue_check_fn(const char *location, struct error *err);

struct queue_driver {
    const char *scheme;
    bool (*exists)(const char *location);
    queue_open_fn *open;
    queue_check_fn *check; /* NULL if any location will do */
};

/* What a loadable module exports, as kaon_queue_module. */
struct queue_module {
    const char *version; /* of the Kaon that it was built with, which alone may load it */
    queue_open_fn *open;
    queue_check_fn *check;
};

struct queue_calls {
    void (*read)(struct queue *queue, const struct queue_query *query, queue_done_fn *done,
                 void *arg);
    void (*commit)(struct queue *queue, struct queue_write *writes, size_t count,
                   queue_done_fn *done, void *arg);
    void (*export)(struct queue *queue, const char *path, queue_done_fn *done, void *arg);
    void (*import)(struct queue *queue, const char *path, queue_done_fn *done, void *arg);
    bool (*wind_down)(struct queue *queue);
    void (*close)(struct queue *queue);
};

/* A member of each driver's own state. */
struct queue {
    const struct queue_calls *calls;
};

extern const struct queue_driver queue_sqlite, queue_nats;

/* Ends with NULL. */
extern const struct queue_driver *const queue_drivers[];

/* Takes the entry's strings. */
void queue_result_append(struct queue_result *result, const struct queue_entry *entry);
