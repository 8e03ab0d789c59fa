/* etcd_history.h: answers every watch of a process from one stream. Loop thread only.
 *
 *   etcd ──stream──► window ──► watches
 *     ▲
 *     └── a probe each second reads the head
 *
 * The store's revision is always that of an event under its prefix, never etcd's own, which other
 * programs move too. So the stream is sure to reach any revision that a caller has been told of,
 * and one that stays behind the head has stalled. (etcd's progress notifications would not do:
 * some versions send them ahead of the events.) */
#pragma once

#include "store/etcd_link.h"
#include "store/store.h"

struct etcd_history;

/* Borrows link and prefix. */
struct etcd_history *etcd_history_new(uv_loop_t *loop, struct etcd_link *link, const char *prefix,
                                      const struct store_options *options);

/* Cancels the watches. Call it before freeing the link, and etcd_history_free after. */
void etcd_history_stop(struct etcd_history *history);
void etcd_history_free(struct etcd_history *history);

/* The latest revision that the store is known to have reached. */
int64_t etcd_history_revision(const struct etcd_history *history);

/* Notes that it has reached this one. */
void etcd_history_expect(struct etcd_history *history, int64_t revision);

void etcd_history_watch(struct etcd_history *history, const struct store_watch *wanted,
                        store_done_fn *done, void *arg);
