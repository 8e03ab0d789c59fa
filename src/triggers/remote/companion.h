/* companion.h: a thread for one connection of a client library that blocks.
 *
 * The loop never waits for it, and it takes no place in the loop's pool, so a broker that hangs
 * delays nobody else. The two sides pass notes, which change owner as they are passed. */
#pragma once

#include <uv.h>

#include "base/list.h"

struct companion;

struct companion_events {
    /* The thread's whole life. */
    void (*run)(struct companion *companion, void *arg);
    /* On the loop: what the thread has reported, in order. May be NULL if it reports nothing. */
    void (*heard)(struct list_node *note, void *arg);
    /* On the loop, last of all, with the notes that the thread never collected. The companion is
     * gone on return. */
    void (*ended)(struct list *uncollected, void *arg);
};

/* For the loop. */

/* NULL, with errno set, if the system has no thread or descriptor to spare. */
struct companion *companion_start(uv_loop_t *loop, const struct companion_events *events,
                                  void *arg);
void companion_tell(struct companion *companion, struct list_node *note);
void companion_dismiss(struct companion *companion);

/* Dismisses it, and shuts its socket down so that a call that hangs there returns. */
void companion_interrupt(struct companion *companion);

/* For the thread. */

/* Names the socket to interrupt and to wait for. The library may close its own descriptor at any
 * time. Returns 0 or a negative errno. */
int companion_use_socket(struct companion *companion, int fd);

/* Returns once there is input on the socket or something to collect, or after the timeout. */
void companion_wait(struct companion *companion, int timeout_ms);

/* Appends what the loop has told it. False once it is dismissed. */
bool companion_collect(struct companion *companion, struct list *notes);

void companion_report(struct companion *companion, struct list_node *note);
