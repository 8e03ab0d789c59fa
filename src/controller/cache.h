/* cache.h: keeps a copy of some keys of the store in order. Loop thread only.
 *
 * The copy hears of a write of ours twice: in the reply to its commit, and from the watch. Either
 * can come first, with another controller's writes on both sides. So a reply counts only while it
 * is ahead of the watch, and until the watch has caught up nothing older replaces it. */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "store/store.h"

/* The owner holds the values. A deleted key comes with the last that it had. */
struct cache_events {
    void (*clear)(void *arg);
    void (*take)(const char *key, json_t *value, bool is_deleted, void *arg);
};

/* Starts with all but the first two fields zero. */
struct cache {
    const struct cache_events *events;
    void *arg;
    int64_t revision; /* that the watch has reached */
    struct map ahead; /* our writes after that, by key */
};

/* Before asking for all the keys again. The answer will have every write so far. */
void cache_expect_list(struct cache *cache);

void cache_take_list(struct cache *cache, const struct store_page *page);
void cache_take_changes(struct cache *cache, const struct store_page *page);

/* What a commit of ours did to a key, at the revision in its reply. */
void cache_take_write(struct cache *cache, const char *key, json_t *value, bool is_deleted,
                      int64_t revision);
