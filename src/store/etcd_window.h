/* etcd_window.h: the latest changes, in memory: every one after start, up to and including end. */
#pragma once

#include "base/list.h"
#include "store/etcd_format.h"

struct etcd_window {
    int64_t most_changes, most_bytes;
    int64_t start, end;
    int64_t floor; /* changes up to here are gone for good; etcd may still have those up to start */
    struct list changes;
    int64_t bytes;
    int64_t dropped_changes, dropped_bytes; /* the owner may reset these */
};

/* Empties it. */
void etcd_window_reset(struct etcd_window *window, int64_t revision);

/* Adds the events of one revision of etcd, and drops the oldest changes to keep within the bounds.
 * -ERANGE, with nothing added, if compaction has taken what an event replaced. */
int etcd_window_add(struct etcd_window *window, const char *prefix, const json_t *events);

/* Fills an empty page. The watch must not begin before start. */
void etcd_window_read(const struct etcd_window *window, const struct store_watch *watch,
                      struct store_page *page);
