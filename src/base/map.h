/* map.h: a hash table from bytes to pointers. All zeros is an empty map.
 *
 * It copies its keys and never owns its values. The hash is keyed afresh in each process, so a
 * peer cannot choose keys that collide. */
#pragma once

#include "base/list.h"
#include "base/slice.h"

struct map_entry {
    struct list_node order;
    struct map_entry *chain;
    uint64_t hash;
    void *value;
    size_t key_length;
    char key[]; /* ends in NUL */
};

struct map {
    struct map_entry **buckets;
    size_t bucket_count;
    struct list entries; /* in order of insertion */
};

/* NULL when the key is absent. */
void *map_get(const struct map *map, struct slice key);

/* Both return the value that the key had, or NULL. */
void *map_put(struct map *map, struct slice key, void *value);
void *map_remove(struct map *map, struct slice key);

/* Frees the table but not the values, and leaves an empty map. */
void map_release(struct map *map);

static inline size_t map_size(const struct map *map)
{
    return map->entries.length;
}

/* Declares entry, a struct map_entry *. The body may remove that entry's key, but no other. */
#define MAP_FOR_EACH(entry, map) LIST_FOR_EACH(entry, &(map)->entries, struct map_entry, order)

#define AUTO_MAP CLEANUP(map_release)
