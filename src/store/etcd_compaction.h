/* etcd_compaction.h: lets etcd forget what has left a window. Loop thread only. */
#pragma once

#include "store/etcd_link.h"
#include "store/etcd_window.h"

/* The owner sets the first two, and leaves the rest zero. It must outlast the link. */
struct etcd_compaction {
    struct etcd_link *link;
    const char *prefix;
    int64_t etcd_revision; /* up to which it is under way, or 0 */
    bool is_due;           /* the last did not reach etcd */
};

/* Starts one if enough has been dropped since the last. Compaction takes the history of every key
 * in etcd, so an etcd with any key outside the prefix is left to its operator. */
void etcd_compaction_consider(struct etcd_compaction *compaction, struct etcd_window *window);
