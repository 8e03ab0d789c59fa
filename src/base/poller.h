/* poller.h: says when a descriptor is ready, and is safe to free at any moment. Loop thread only.
 */
#pragma once

#include <uv.h>

struct poller;

/* events holds UV_READABLE and UV_WRITABLE. An error on the descriptor reports every wanted event,
 * so that the next read or write finds it. The callback may change or free the poller. */
typedef void poller_fn(int events, void *arg);

/* Borrows fd, makes it non-blocking, and waits for events. */
struct poller *poller_new(uv_loop_t *loop, int fd, int events, poller_fn *ready, void *arg);

/* Waits for other events; 0 for none. Free when nothing changes. */
void poller_set(struct poller *poller, int events);

/* Accepts NULL. Call it before closing the descriptor. */
void poller_free(struct poller *poller);
