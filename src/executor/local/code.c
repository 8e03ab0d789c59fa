#include "executor/local/code.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/map.h"
#include "base/random.h"
#include "base/text.h"
#include "base/work.h"
#include "bundle/bundle.h"

#define CACHE_FOLDER "cache"

struct code_store {
    struct client *client;
    struct janitor *janitor;
    char *epoch;
    int64_t last_path;
    struct map codes;  /* by key */
    struct map epochs; /* earlier ones, to a count of holders */
    bool has_swept, can_mount;
};

struct code {
    struct code_store *store;
    int64_t holders; /* a fetch under way is one */
    char *key, *namespace, *digest;
    char *folder;
    enum { ABSENT, FETCHING, UNPACKED } state;
    struct list waiters;

    struct code *layer;     /* of dependencies, shared by every edit of the code; or NULL */
    char *layer_name;       /* the folder that they have in both bundles */
    struct code *libraries; /* shared by every function of the style; or NULL */
    struct code *awaited;   /* one of those two */
    struct code_waiter part_waiter;

    int bundle; /* a memory file, which the loop can write without waiting for a disk */
    int result;
    struct error err;
};

struct code_store *code_store_new(struct client *client, struct janitor *janitor, bool can_mount)
{
    struct code_store *store = xmalloc(sizeof *store);
    *store = (struct code_store){
        .client = client, .janitor = janitor, .epoch = random_hex(6), .can_mount = can_mount};
    return store;
}

const char *code_store_epoch(const struct code_store *store)
{
    return store->epoch;
}

static void remove_epoch(struct code_store *store, const char *epoch)
{
    AUTO_FREE char *path = xasprintf(CACHE_FOLDER "/%s", epoch);
    janitor_remove_path(store->janitor, path);
}

void code_store_hold_epoch(struct code_store *store, const char *epoch)
{
    int64_t *holders = map_get(&store->epochs, slice_of(epoch));
    if (!holders) {
        holders = xcalloc(1, sizeof *holders);
        map_put(&store->epochs, slice_of(epoch), holders);
    }
    ++*holders;
}

void code_store_release_epoch(struct code_store *store, const char *epoch)
{
    int64_t *holders = map_get(&store->epochs, slice_of(epoch));
    if (--*holders > 0)
        return;
    free(map_remove(&store->epochs, slice_of(epoch)));
    if (store->has_swept)
        remove_epoch(store, epoch);
}

void code_store_sweep(struct code_store *store)
{
    store->has_swept = true;
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, CACHE_FOLDER);
    for (struct dirent *entry; folder && (entry = fs_next_entry(folder));)
        if (!text_equal(entry->d_name, store->epoch) &&
            !map_get(&store->epochs, slice_of(entry->d_name)))
            remove_epoch(store, entry->d_name);
}

char *code_store_new_path(struct code_store *store, const char *suffix)
{
    return xasprintf(CACHE_FOLDER "/%s/%" PRId64 "%s", store->epoch, ++store->last_path, suffix);
}

static struct code *hold(struct code_store *store, const char *key, const char *namespace,
                         const char *digest)
{
    struct code *code = map_get(&store->codes, slice_of(key));
    if (!code) {
        code = xmalloc(sizeof *code);
        *code = (struct code){
            .store = store,
            .key = xstrdup(key),
            .namespace = xstrdup(namespace),
            .digest = xstrdup(digest),
            .bundle = -1,
        };
        map_put(&store->codes, slice_of(key), code);
    }
    code->holders++;
    return code;
}

struct code *code_hold(struct code_store *store, const struct revision *revision)
{
    if (!revision->layer && !revision->libraries)
        return hold(store, revision->digest, revision->namespace, revision->digest);

    AUTO_FREE char *key = xasprintf("%s %s %s %s", revision->digest, revision->libraries ?: "",
                                    revision->layer ?: "", revision->layer_folder ?: "");
    struct code *code = hold(store, key, revision->namespace, revision->digest);
    if (revision->libraries && !code->libraries)
        code->libraries =
            hold(store, revision->libraries, revision->namespace, revision->libraries);
    if (revision->layer && !code->layer) {
        code->layer = hold(store, revision->layer, revision->namespace, revision->layer);
        code->layer_name = xstrdup(revision->layer_folder);
    }
    return code;
}

void code_release(struct code *code)
{
    if (!code || --code->holders > 0)
        return;
    if (code->folder)
        janitor_remove_path(code->store->janitor, code->folder);
    map_remove(&code->store->codes, slice_of(code->key));
    code_release(code->layer);
    code_release(code->libraries);
    free(code->layer_name);
    free(code->key);
    free(code->folder);
    free(code->namespace);
    free(code->digest);
    free(code);
}

const char *code_folder(const struct code *code)
{
    return code->state == UNPACKED ? code->folder : NULL;
}

char *code_layer_folder(const struct code *code)
{
    return code->layer ? xasprintf("%s/%s", code->layer->folder, code->layer_name) : NULL;
}

const char *code_libraries_folder(const struct code *code)
{
    return code->libraries ? code->libraries->folder : NULL;
}

static void finish(struct code *code, bool transient)
{
    close_fd(&code->bundle);
    code->state = code->result == 0 ? UNPACKED : ABSENT;
    if (code->result < 0 && code->folder) {
        janitor_remove_path(code->store->janitor, code->folder);
        replace_string(&code->folder, NULL);
    }
    for (struct code_waiter *waiter;
         (waiter = LIST_FIRST(&code->waiters, struct code_waiter, node));) {
        list_remove(&waiter->node);
        waiter->done(waiter, code->result < 0 ? &code->err : NULL, transient);
    }
    code_release(code);
}

/* Whatever the code itself has under that name gives way. */
static int make_place_for_layer(const struct code *code, int folder, struct error *err)
{
    int r = fs_remove_tree(folder, code->layer_name, err);
    if (r < 0)
        return r;
    if (code->store->can_mount)
        return fs_make_folders(folder, code->layer_name, 0755, err);

    AUTO_FREE char *sibling =
        xasprintf("../%s/%s", basename(code->layer->folder), code->layer_name);
    if (symlinkat(sibling, folder, code->layer_name) < 0)
        return error_set(err, -errno, "link %s", code->layer_name);
    return 0;
}

static int unpack(struct code *code, struct error *err)
{
    int r = fs_make_folders(AT_FDCWD, code->folder, 0700, err);
    if (r < 0)
        return r;
    AUTO_CLOSE int folder = open(code->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || fchmod(folder, 0755) < 0)
        return error_set(err, -errno, "open %s", code->folder);
    r = bundle_unpack(code->bundle, code->digest, folder, err);
    return r == 0 && code->layer ? make_place_for_layer(code, folder, err) : r;
}

static void unpack_on_thread(void *arg)
{
    struct code *code = arg;
    code->result = unpack(code, &code->err);
    if (code->result < 0)
        error_wrap(&code->err, code->result, "the code was not loaded");
}

static void on_unpacked(void *arg)
{
    finish(arg, false);
}

static int on_bytes(struct slice bytes, void *arg)
{
    struct code *code = arg;
    if (code->bundle < 0)
        code->bundle = memfd_create("bundle", MFD_CLOEXEC);
    return code->bundle < 0 ? -errno : fs_write_all(code->bundle, bytes);
}

static void on_fetched(const struct client_reply *reply, void *arg)
{
    struct code *code = arg;
    int r = reply->result < 0 ? reply->result : on_bytes(SLICE(""), code);
    if (r < 0) {
        code->result = error_say(&code->err, r, "fetch the code: %s", reply->error.message);
        finish(code, reply->status < 400 || reply->status == 503);
        return;
    }
    code->folder = code_store_new_path(code->store, ".code");
    work_submit(client_loop(code->store->client), unpack_on_thread, on_unpacked, code);
}

static void fetch(struct code *code)
{
    AUTO_FREE char *path = xasprintf("/v1/namespaces/%s/bundles/%s", code->namespace, code->digest);
    struct client_request request = {.path = path, .on_data = on_bytes, .urgent = true};
    client_send(code->store->client, &request, on_fetched, code);
}

/* Its layer and its libraries come before the code itself. */
static void fetch_next_part(struct code *code)
{
    struct code *parts[] = {code->libraries, code->layer};
    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        if (parts[i] && !code_folder(parts[i])) {
            code->awaited = parts[i];
            code_wait(parts[i], &code->part_waiter);
            return;
        }
    }
    fetch(code);
}

static void on_part(struct code_waiter *waiter, const struct error *err, bool transient)
{
    struct code *code = CONTAINER_OF(waiter, struct code, part_waiter);
    if (!err) {
        fetch_next_part(code);
        return;
    }
    code->result = code->awaited->result;
    code->err = *err;
    finish(code, transient);
}

void code_wait(struct code *code, struct code_waiter *waiter)
{
    list_append(&code->waiters, &waiter->node);
    if (code->state == FETCHING)
        return;
    code->state = FETCHING;
    code->holders++;
    code->part_waiter.done = on_part;
    fetch_next_part(code);
}
