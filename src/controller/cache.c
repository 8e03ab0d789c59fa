#include "controller/cache.h"

struct write {
    json_t *value;
    bool is_deleted;
    int64_t revision;
};

static void write_free(struct write *write)
{
    if (write)
        json_decref(write->value);
    free(write);
}

static void forget_writes_through(struct cache *cache, int64_t revision)
{
    MAP_FOR_EACH(entry, &cache->ahead) {
        const struct write *write = entry->value;
        if (write->revision <= revision)
            write_free(map_remove(&cache->ahead, slice_of(entry->key)));
    }
    if (map_size(&cache->ahead) == 0)
        map_release(&cache->ahead);
}

static bool is_outdated(const struct cache *cache, const char *key, int64_t revision)
{
    const struct write *write = map_get(&cache->ahead, slice_of(key));
    return write && write->revision > revision;
}

/* They are not left to lapse: a store that was restored may not reach their revisions again. */
void cache_expect_list(struct cache *cache)
{
    forget_writes_through(cache, INT64_MAX);
}

void cache_take_changes(struct cache *cache, const struct store_page *page)
{
    for (size_t i = 0; i < page->count; i++) {
        const struct store_entry *entry = &page->entries[i];
        if (is_outdated(cache, entry->key, entry->revision))
            continue;
        bool is_deleted = !entry->value.data;
        AUTO_JSON json_t *value = NULL;
        struct error ignored;
        if (json_parse(is_deleted ? entry->previous : entry->value, &value, &ignored) == 0)
            cache->events->take(entry->key, value, is_deleted, cache->arg);
    }
    cache->revision = page->revision;
    forget_writes_through(cache, page->revision);
}

void cache_take_list(struct cache *cache, const struct store_page *page)
{
    cache->events->clear(cache->arg);
    forget_writes_through(cache, page->revision);
    cache_take_changes(cache, page);
    MAP_FOR_EACH(entry, &cache->ahead) {
        const struct write *write = entry->value;
        cache->events->take(entry->key, write->value, write->is_deleted, cache->arg);
    }
}

void cache_take_write(struct cache *cache, const char *key, json_t *value, bool is_deleted,
                      int64_t revision)
{
    if (revision <= cache->revision || is_outdated(cache, key, revision))
        return;
    struct write *write = xmalloc(sizeof *write);
    *write = (struct write){json_incref(value), is_deleted, revision};
    write_free(map_put(&cache->ahead, slice_of(key), write));
    cache->events->take(key, value, is_deleted, cache->arg);
}
