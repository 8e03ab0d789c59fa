#include "controller/snapshot.h"

#include "base/alloc.h"
#include "base/map.h"

enum { KEYS_IN_A_PAGE = 500 };

struct snapshot {
    struct store *store;
    const struct snapshot_events *events;
    void *arg;

    char *from;             /* the keys before this one are done; NULL once all are */
    struct store_page page; /* waits for the history to reach its revision */
    bool has_page;
    int64_t seen;       /* how far the history has been read; -1 at first */
    struct map changed; /* the keys that are done because they were met there */
};

struct snapshot *snapshot_new(struct store *store, const struct snapshot_events *events, void *arg)
{
    struct snapshot *snapshot = xmalloc(sizeof *snapshot);
    *snapshot = (struct snapshot){store, events, arg, .from = xstrdup(""), .seen = -1};
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    store_page_release(&snapshot->page);
    map_release(&snapshot->changed);
    free(snapshot->from);
    free(snapshot);
}

bool snapshot_is_complete(const struct snapshot *snapshot)
{
    return !snapshot->from;
}

static void use_page(struct snapshot *snapshot)
{
    struct store_page *page = &snapshot->page;
    for (const struct store_entry *entry = page->entries; entry < page->entries + page->count;
         entry++)
        if (!map_remove(&snapshot->changed, slice_of(entry->key)))
            snapshot->events->on_key(entry->key, entry->value, snapshot->arg);

    free(snapshot->from);
    snapshot->from = page->more ? xasprintf("%s ", page->entries[page->count - 1].key) : NULL;
    store_page_release(page);
    snapshot->has_page = false;
}

static void end_step(struct snapshot *snapshot, struct store_result *result)
{
    if (result->code == -ERANGE)
        result->code = error_say(&result->error, -EBUSY,
                                 "the store changes faster than it can be read; try again");
    if (result->code == 0 && snapshot->seen >= snapshot->page.revision)
        use_page(snapshot);
    snapshot->events->on_step(result->code, &result->error, snapshot->arg);
}

static void on_page(struct store_result *result, void *arg)
{
    struct snapshot *snapshot = arg;
    snapshot->page = result->page;
    snapshot->has_page = true;
    result->page = (struct store_page){0};
    if (snapshot->seen < 0)
        snapshot->seen = snapshot->page.revision;
    end_step(snapshot, result);
}

static void on_changes(struct store_result *result, void *arg)
{
    struct snapshot *snapshot = arg;
    for (size_t i = 0; result->code == 0 && i < result->page.count; i++) {
        const struct store_entry *change = &result->page.entries[i];
        bool is_done = strcmp(change->key, snapshot->from) < 0 ||
                       map_put(&snapshot->changed, slice_of(change->key), snapshot);
        if (!is_done && change->previous.data)
            snapshot->events->on_key(change->key, change->previous, snapshot->arg);
    }
    snapshot->seen = result->page.revision;
    end_step(snapshot, result);
}

void snapshot_step(struct snapshot *snapshot)
{
    struct store_watch history = {"", snapshot->seen};
    struct store_range range = {"", .prefix = true, snapshot->from, KEYS_IN_A_PAGE};
    if (snapshot->has_page)
        store_watch(snapshot->store, &history, on_changes, snapshot);
    else
        store_read(snapshot->store, &range, on_page, snapshot);
}
