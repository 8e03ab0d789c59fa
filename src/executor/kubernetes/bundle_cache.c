#include "executor/kubernetes/bundle_cache.h"

#include "base/fs.h"
#include "base/map.h"
#include "base/work.h"

/* A reply cannot be paused, so past this much the loop itself has to wait for the disk. */
#define LARGEST_BACKLOG (32 * MIB)

struct bundle_cache {
    struct client *client;
    int64_t most_bytes;
    size_t most_files;
    struct map bundles; /* by digest */
    struct list idle;   /* those with no claim, least lately used first */
    int64_t idle_bytes;
};

struct piece {
    struct buffer bytes;
    int64_t offset;
};

struct cached_bundle {
    struct bundle_cache *cache;
    char *digest;
    struct list claims;
    struct list_node idle;
    enum { FETCHING, WRITING, COMPLETE, FAILED } state;

    int file;
    int64_t size;
    struct piece gathered, written; /* the second is the thread's while is_on_thread */
    bool is_on_thread;
    int write_result;
    struct error write_err;

    int result;
    struct error err;
    bool is_transient;
};

struct bundle_cache *bundle_cache_new(struct client *client, int64_t most_bytes, size_t most_files)
{
    struct bundle_cache *cache = xmalloc(sizeof *cache);
    *cache = (struct bundle_cache){client, most_bytes, most_files};
    return cache;
}

/* Keeping */

static bool is_listed(const struct cached_bundle *bundle)
{
    return map_get(&bundle->cache->bundles, slice_of(bundle->digest)) == bundle;
}

static void unlist(struct cached_bundle *bundle)
{
    if (is_listed(bundle))
        map_remove(&bundle->cache->bundles, slice_of(bundle->digest));
}

static void leave_idle(struct cached_bundle *bundle)
{
    if (bundle->idle.owner)
        bundle->cache->idle_bytes -= bundle->size;
    list_remove(&bundle->idle);
}

/* Closing the file deletes it. */
static void free_on_thread(void *arg)
{
    struct cached_bundle *bundle = arg;
    close_fd(&bundle->file);
    buffer_release(&bundle->gathered.bytes);
    free(bundle->digest);
    free(bundle);
}

static void drop(struct cached_bundle *bundle)
{
    unlist(bundle);
    leave_idle(bundle);
    work_submit(client_loop(bundle->cache->client), free_on_thread, NULL, bundle);
}

static void put_away_if_unclaimed(struct cached_bundle *bundle)
{
    struct bundle_cache *cache = bundle->cache;
    if (bundle->claims.length || bundle->state < COMPLETE)
        return;
    if (!is_listed(bundle)) {
        drop(bundle);
        return;
    }
    list_append(&cache->idle, &bundle->idle);
    cache->idle_bytes += bundle->size;
    while (cache->idle_bytes > cache->most_bytes || cache->idle.length > cache->most_files)
        drop(LIST_FIRST(&cache->idle, struct cached_bundle, idle));
}

/* Fetching */

static void finish(struct cached_bundle *bundle)
{
    bundle->state = bundle->result < 0 ? FAILED : COMPLETE;
    if (bundle->state == FAILED)
        unlist(bundle);
    LIST_FOR_EACH(claim, &bundle->claims, struct bundle_claim, node)
        claim->done(claim, bundle->result < 0 ? &bundle->err : NULL, bundle->is_transient);
    put_away_if_unclaimed(bundle);
}

static int write_piece(int file, struct piece *piece, struct error *err)
{
    AUTO_BUFFER struct buffer bytes = piece->bytes;
    piece->bytes = (struct buffer){0};
    for (size_t done = 0; done < bytes.length;) {
        ssize_t count =
            pwrite(file, bytes.data + done, bytes.length - done, piece->offset + (off_t)done);
        if (count < 0)
            return error_set(err, -errno, "keep a bundle on the executor's disk");
        done += (size_t)count;
    }
    return 0;
}

static void write_on_thread(void *arg)
{
    struct cached_bundle *bundle = arg;
    bundle->write_result = write_piece(bundle->file, &bundle->written, &bundle->write_err);
}

static void write_on(struct cached_bundle *bundle);

static void on_written(void *arg)
{
    struct cached_bundle *bundle = arg;
    bundle->is_on_thread = false;
    if (bundle->write_result < 0 && bundle->result == 0) {
        bundle->result = bundle->write_result;
        bundle->err = bundle->write_err;
    }
    write_on(bundle);
}

static void write_on(struct cached_bundle *bundle)
{
    if (bundle->is_on_thread)
        return;
    if (bundle->result == 0 && bundle->gathered.bytes.length) {
        bundle->written = bundle->gathered;
        bundle->gathered = (struct piece){.offset = bundle->size};
        bundle->is_on_thread = true;
        work_submit(client_loop(bundle->cache->client), write_on_thread, on_written, bundle);
    } else if (bundle->state == WRITING) {
        finish(bundle);
    }
}

static int on_bytes(struct slice bytes, void *arg)
{
    struct cached_bundle *bundle = arg;
    if (bundle->result < 0)
        return bundle->result;
    buffer_append(&bundle->gathered.bytes, bytes);
    bundle->size += (int64_t)bytes.length;
    if (bundle->gathered.bytes.length >= LARGEST_BACKLOG) {
        bundle->result = write_piece(bundle->file, &bundle->gathered, &bundle->err);
        bundle->gathered.offset = bundle->size;
    }
    write_on(bundle);
    return 0;
}

static void on_fetched(const struct client_reply *reply, void *arg)
{
    struct cached_bundle *bundle = arg;
    bundle->state = WRITING;
    if (reply->result < 0 && bundle->result == 0) {
        bundle->result = reply->result;
        bundle->err = reply->error;
        bundle->is_transient = reply->status < 400 || reply->status == 503;
    }
    write_on(bundle);
}

static struct cached_bundle *fetch(struct bundle_cache *cache, const char *namespace,
                                   const char *digest)
{
    struct cached_bundle *bundle = xmalloc(sizeof *bundle);
    *bundle = (struct cached_bundle){.cache = cache, .digest = xstrdup(digest), .file = -1};
    map_put(&cache->bundles, slice_of(digest), bundle);
    bundle->result = fs_open_temporary(".", &bundle->file, &bundle->err);

    AUTO_FREE char *path = xasprintf("/v1/namespaces/%s/bundles/%s", namespace, digest);
    struct client_request request = {.path = path, .on_data = on_bytes, .urgent = true};
    client_send(cache->client, &request, on_fetched, bundle);
    return bundle;
}

/* Claims */

void bundle_cache_claim(struct bundle_cache *cache, const char *namespace, const char *digest,
                        struct bundle_claim *claim)
{
    struct cached_bundle *bundle = map_get(&cache->bundles, slice_of(digest));
    claim->bundle = bundle ? bundle : fetch(cache, namespace, digest);
    leave_idle(claim->bundle);
    list_append(&claim->bundle->claims, &claim->node);
}

void bundle_cache_release(struct bundle_claim *claim)
{
    list_remove(&claim->node);
    put_away_if_unclaimed(take_ptr(&claim->bundle));
}

const int *bundle_cache_file(const struct bundle_claim *claim)
{
    return claim->bundle->state == COMPLETE ? &claim->bundle->file : NULL;
}

void bundle_cache_distrust(const struct bundle_claim *claim)
{
    unlist(claim->bundle);
}
