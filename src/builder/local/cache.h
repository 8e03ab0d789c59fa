/* cache.h: folders that last from one build to the next, while they fit in maxBuildCache: tools'
 * own caches, and unpacked layers. Blocks; safe on any thread.
 *
 *   builds/cache/NAME         locked, shared, by each holder; changed when it was last used
 *                    /files   what a sandbox sees
 *                    /size    their disk usage, unless a holder may have changed it */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define CACHE_LAYER_PREFIX "layer-"

/* All zeros holds nothing. */
struct cache_hold {
    char *files; /* the path; the holder makes the folder if it is not there */
    int lock;
};

int cache_hold(const char *name, struct cache_hold *ret, struct error *err);

/* Bytes, measured now unless they are known. */
int64_t cache_size(const struct cache_hold *hold);

/* Call it before changing the files. */
void cache_forget_size(const struct cache_hold *hold);

void cache_release(struct cache_hold *hold);

/* Removes what nobody holds, least recently used first, until the rest fits. */
void cache_trim(int64_t limit);

/* Removes the layers whose bundles have been collected. Returns whether any layer is left. */
bool cache_drop_collected_layers(void);

/* Moves the layers to the work folder. They were never synced, so a crash may have spoiled them. */
void cache_drop_layers(void);
