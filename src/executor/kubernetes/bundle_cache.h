/* bundle_cache.h: bundles, each fetched once from the controller and kept in a file with no name in
 * the working folder. Beyond those that are claimed, the most lately used are kept, within bounds.
 * Nothing is checked here: a pod checks what it is sent. Loop thread only. */
#pragma once

#include "base/list.h"
#include "client/client.h"

struct bundle_cache;

struct bundle_claim {
    /* If the file was not there at once. err is NULL on success; transient: the controller was
     * away. It must release no claim. */
    void (*done)(struct bundle_claim *claim, const struct error *err, bool transient);
    struct cached_bundle *bundle;
    struct list_node node;
};

struct bundle_cache *bundle_cache_new(struct client *client, int64_t most_bytes, size_t most_files);

/* The caller has set claim->done, and releases the claim whatever comes of it. */
void bundle_cache_claim(struct bundle_cache *cache, const char *namespace, const char *digest,
                        struct bundle_claim *claim);
void bundle_cache_release(struct bundle_claim *claim);

/* NULL until all of it is there. Valid while the claim lasts. */
const int *bundle_cache_file(const struct bundle_claim *claim);

/* Has the next claim fetch it anew. */
void bundle_cache_distrust(const struct bundle_claim *claim);
