/* poller.h: says when a descriptor is ready, and is safe to free at any moment. Loop thread only.
 */
#pragma once

#include <uv.h>

struct poller;
struct poller_line;

/* events holds UV_READABLE and UV_WRITABLE. An error on the descriptor reports every wanted event,
 * so that the next read or write finds it. The callback may change or free the poller. */
typedef void poller_fn(int events, void *arg);

/* Borrows fd, makes it non-blocking, and waits for events. */
struct poller *poller_new(uv_loop_t *loop, int fd, int events, poller_fn *ready, void *arg);

enum { POLLER_TURNS = 32 };

/* A line is for descriptors of which very many may be ready at once. They take turns, POLLER_TURNS
 * in each round of the loop, so that no other waits for them all. It lasts as long as the process.
 * NULL if we are short of descriptors. */
struct poller_line *poller_line_new(uv_loop_t *loop);

/* Borrows fd, which must be non-blocking. */
struct poller *poller_new_in(struct poller_line *line, int fd, int events, poller_fn *ready,
                             void *arg);

/* Waits for other events; 0 for none. Free when nothing changes. */
void poller_set(struct poller *poller, int events);

/* Accepts NULL. Call it before closing the descriptor. */
void poller_free(struct poller *poller);
