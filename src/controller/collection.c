#include "controller/collection.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/work.h"
#include "controller/audit.h"
#include "controller/bundle_files.h"
#include "controller/dispatch.h"
#include "controller/inventory.h"
#include "controller/layout.h"
#include "controller/reply.h"
#include "controller/snapshot.h"
#include "controller/transaction.h"

#define WRITE_TIME_MS (10 * SECOND_MS) /* from touching a bundle to having named it */
#define UPLOAD_TIME_MS (24 * HOUR_MS)  /* that an upload has, to be named */

enum { REVISIONS_IN_A_COMMIT = 50 };

struct collection {
    struct controller *controller;
    struct chores chores, left;
    struct chores *owners_chores;
    void (*done)(const struct collection_result *result, void *arg);
    void *arg;

    int64_t began_ms;
    struct snapshot *snapshot;
    struct inventory inventory;

    json_t *spare;   /* from the inventory; the last is being deleted from */
    int64_t deleted; /* by the commit under way */
    struct collection_result result;
};

void chores_note_let_go(struct chores *chores, const char *digest, int64_t when_ms)
{
    int64_t *noted = map_get(&chores->let_go, slice_of(digest));
    if (!noted) {
        noted = xcalloc(1, sizeof *noted);
        map_put(&chores->let_go, slice_of(digest), noted);
    }
    *noted = MAX(*noted, when_ms);
}

void chores_release(struct chores *chores)
{
    MAP_FOR_EACH(entry, &chores->let_go)
        free(entry->value);
    map_release(&chores->let_go);
    map_release(&chores->to_thin);
    chores->thin_all = false;
}

/* Leaves from with nothing. */
static void chores_move(struct chores *to, struct chores *from)
{
    MAP_FOR_EACH(entry, &from->let_go)
        chores_note_let_go(to, entry->key, *(int64_t *)entry->value);
    MAP_FOR_EACH(entry, &from->to_thin)
        map_put(&to->to_thin, slice_of(entry->key), to);
    to->thin_all |= from->thin_all;
    chores_release(from);
}

static void finish(void *arg)
{
    AUTO_FREE struct collection *collection = arg;
    if (collection->result.code < 0)
        chores_move(collection->owners_chores, &collection->chores);
    chores_move(collection->owners_chores, &collection->left);
    chores_release(&collection->chores);
    inventory_release(&collection->inventory);
    json_decref(collection->spare);
    collection->done(&collection->result, collection->arg);
}

static void fail(struct collection *collection, int code, const char *cause)
{
    collection->result.code = error_say(&collection->result.error, code, "%s", cause);
    finish(collection);
}

/* Bundles */

static bool is_garbage(const char *digest, int64_t touched_ms, void *arg)
{
    struct collection *collection = arg;

    /* One that was touched after it was let go of is a new upload. */
    const int64_t *let_go_ms = map_get(&collection->chores.let_go, slice_of(digest));
    bool is_upload = !let_go_ms || touched_ms > *let_go_ms;
    if (is_upload && touched_ms > collection->began_ms - UPLOAD_TIME_MS)
        return false;

    /* A build names what it has made, or found in its cache, only at its end. */
    int64_t writers_since_ms = collection->inventory.oldest_build_ms ?: collection->began_ms;
    if (touched_ms < writers_since_ms - WRITE_TIME_MS)
        return true;
    if (let_go_ms)
        chores_note_let_go(&collection->left, digest, *let_go_ms);
    return false;
}

static void sweep(void *arg)
{
    struct collection *collection = arg;
    struct bundle_sweep removed =
        bundle_files_sweep(&collection->inventory.named, is_garbage, collection);
    collection->result.bundles = removed.count;
    collection->result.bytes = removed.bytes;
}

/* Revisions */

static bool has_queued_calls(const struct controller *controller, const char *namespace,
                             const char *target)
{
    AUTO_FREE char *mailbox = address_of_calls(namespace, target);
    return controller->post && dispatch_count(controller->post->dispatch, mailbox) > 0;
}

static json_t *function_in_hand(const struct collection *collection)
{
    return json_array_get(collection->spare, json_array_size(collection->spare) - 1);
}

/* Deletes from the end of the function's numbers. */
static int plan_deletion(struct transaction *transaction, struct error *err, void *arg)
{
    (void)err;
    struct collection *collection = arg;
    const json_t *function = function_in_hand(collection);
    const json_t *numbers = json_at(function, "numbers");
    const char *namespace = json_text_at(function, "namespace", "");
    const char *name = json_text_at(function, "name", "");
    collection->deleted = 0;

    /* Another function may have the name by now. */
    AUTO_FREE char *uid = xasprintf(LAYOUT_UIDS "%s", json_text_at(function, "uid", ""));
    const struct store_entry *exists;
    int r = transaction_get(transaction, uid, &exists);
    if (r < 0 || !exists)
        return r;

    size_t count = json_array_size(numbers);
    for (size_t i = count - MIN(count, REVISIONS_IN_A_COMMIT); i < count; i++) {
        int64_t number = json_integer_value(json_array_get(numbers, i));
        AUTO_FREE char *target = xasprintf("%s@%" PRId64, name, number);
        if (has_queued_calls(collection->controller, namespace, target))
            continue;
        AUTO_FREE char *revision = layout_object_key(&kinds[KIND_REVISION], namespace, target);
        AUTO_FREE char *ready = layout_ready_key(namespace, name, number);
        transaction_delete(transaction, revision);
        transaction_delete(transaction, ready);
        collection->deleted++;
    }
    return 0;
}

static void delete_next(struct collection *collection);

static void note_deletion(struct collection *collection)
{
    const json_t *function = function_in_hand(collection);
    const char *namespace = json_text_at(function, "namespace", "");
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/%s/functions/%s", namespace, json_text_at(function, "name", ""));
    audit_note(collection->controller, "old revisions collected", namespace, path);
}

static void on_deleted(struct store_result *result, void *arg)
{
    struct collection *collection = arg;
    /* A full disk must not stop the sweep, which makes room. */
    if (result->code < 0) {
        collection->result.code = result->code;
        collection->result.error = result->error;
        json_array_clear(collection->spare);
        delete_next(collection);
        return;
    }
    collection->result.revisions += collection->deleted;
    if (collection->deleted)
        note_deletion(collection);
    json_t *numbers = json_at(function_in_hand(collection), "numbers");
    for (int i = 0; i < REVISIONS_IN_A_COMMIT && json_array_size(numbers); i++)
        json_array_remove(numbers, json_array_size(numbers) - 1);
    if (json_array_size(numbers) == 0)
        json_array_remove(collection->spare, json_array_size(collection->spare) - 1);
    delete_next(collection);
}

static void delete_next(struct collection *collection)
{
    static const struct transaction_events events = {plan_deletion, on_deleted};
    struct controller *controller = collection->controller;
    if (json_array_size(collection->spare))
        transaction_start(controller->transactions, NULL, &events, collection);
    else if (replies_hold_data(controller))
        fail(collection, -EBUSY, "a backup or a restore is under way; try again");
    else
        work_submit(controller->role->loop, sweep, finish, collection);
}

/* The inventory */

static void on_key(const char *key, struct slice value, void *arg)
{
    inventory_add(&((struct collection *)arg)->inventory, key, value);
}

static void on_step(int code, const struct error *err, void *arg)
{
    struct collection *collection = arg;
    if (code == 0 && !snapshot_is_complete(collection->snapshot)) {
        snapshot_step(collection->snapshot);
        return;
    }
    snapshot_free(take_ptr(&collection->snapshot));

    const struct post *post = collection->controller->post;
    if (code < 0) {
        fail(collection, code, err->message);
    } else if (collection->inventory.is_restoring) {
        fail(collection, -EBUSY, DIRECTORY_HELD);
    } else if (post && !post->directory) {
        fail(collection, -EBUSY, "the queue has not been read yet; try again");
    } else {
        collection->spare = inventory_spare_revisions(&collection->inventory);
        delete_next(collection);
    }
}

void collection_start(struct controller *controller, struct chores *chores,
                      void (*done)(const struct collection_result *result, void *arg), void *arg)
{
    static const struct snapshot_events events = {on_key, on_step};

    struct collection *collection = xmalloc(sizeof *collection);
    *collection = (struct collection){
        .controller = controller,
        .owners_chores = chores,
        .done = done,
        .arg = arg,
        .began_ms = clock_wall_ms(),
        .snapshot = snapshot_new(controller->store, &events, collection),
        .inventory.keep = controller->role->settings.keep_revisions,
        .inventory.to_thin = chores->thin_all ? NULL : &collection->chores.to_thin,
    };
    chores_move(&collection->chores, chores);
    snapshot_step(collection->snapshot);
}
