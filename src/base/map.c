#include "base/map.h"

#include <sodium.h>

#include "base/alloc.h"
#include "base/random.h"

enum { FIRST_BUCKET_COUNT = 4 };

static unsigned char hash_key[crypto_shorthash_KEYBYTES];

__attribute__((constructor)) static void choose_hash_key(void)
{
    random_fill(hash_key, sizeof hash_key);
}

static uint64_t hash_of(struct slice key)
{
    uint64_t hash;
    const char *bytes = key.data ? key.data : "";
    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)bytes, key.length, hash_key);
    return hash;
}

static struct map_entry **bucket_of(const struct map *map, uint64_t hash)
{
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static bool entry_matches(const struct map_entry *entry, struct slice key, uint64_t hash)
{
    return entry->hash == hash && slice_equal((struct slice){entry->key, entry->key_length}, key);
}

/* The link that points to the key's entry, or the NULL link at the end of its chain. */
static struct map_entry **find_link(const struct map *map, struct slice key, uint64_t hash)
{
    struct map_entry **link = bucket_of(map, hash);
    while (*link && !entry_matches(*link, key, hash))
        link = &(*link)->chain;
    return link;
}

static void grow(struct map *map)
{
    free(map->buckets);
    map->bucket_count = map->bucket_count ? map->bucket_count * 2 : FIRST_BUCKET_COUNT;
    map->buckets = xcalloc(map->bucket_count, sizeof(struct map_entry *));
    MAP_FOR_EACH(entry, map) {
        struct map_entry **bucket = bucket_of(map, entry->hash);
        entry->chain = *bucket;
        *bucket = entry;
    }
}

void *map_get(const struct map *map, struct slice key)
{
    if (map_size(map) == 0)
        return NULL;
    struct map_entry *entry = *find_link(map, key, hash_of(key));
    return entry ? entry->value : NULL;
}

void *map_put(struct map *map, struct slice key, void *value)
{
    if (map_size(map) >= map->bucket_count)
        grow(map);

    uint64_t hash = hash_of(key);
    struct map_entry **link = find_link(map, key, hash);
    if (!*link) {
        *link = xcalloc(1, sizeof **link + key.length + 1);
        (*link)->hash = hash;
        (*link)->key_length = key.length;
        if (key.length)
            memcpy((*link)->key, key.data, key.length);
        list_append(&map->entries, &(*link)->order);
    }
    void *previous = (*link)->value;
    (*link)->value = value;
    return previous;
}

void *map_remove(struct map *map, struct slice key)
{
    if (map_size(map) == 0)
        return NULL;
    struct map_entry **link = find_link(map, key, hash_of(key));
    AUTO_FREE struct map_entry *entry = *link;
    if (!entry)
        return NULL;
    *link = entry->chain;
    list_remove(&entry->order);
    return entry->value;
}

void map_release(struct map *map)
{
    MAP_FOR_EACH(entry, map)
        free(entry);
    free(map->buckets);
    *map = (struct map){0};
}
