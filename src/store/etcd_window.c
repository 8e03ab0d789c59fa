#include "store/etcd_window.h"

#include "base/log.h"
#include "base/text.h"
#include "store/driver.h"

struct change {
    struct list_node node;
    struct store_entry entry;
};

static int64_t size_of(const struct store_entry *entry)
{
    return (int64_t)(strlen(entry->key) + entry->value.length + entry->previous.length);
}

static void drop(struct etcd_window *window, struct change *change)
{
    window->bytes -= size_of(&change->entry);
    list_remove(&change->node);
    free(change->entry.key);
    free(change);
}

void etcd_window_reset(struct etcd_window *window, int64_t revision)
{
    LIST_FOR_EACH(change, &window->changes, struct change, node)
        drop(window, change);
    window->start = window->end = revision;
}

static void trim(struct etcd_window *window)
{
    LIST_FOR_EACH(oldest, &window->changes, struct change, node) {
        if (!oldest->node.next || ((int64_t)window->changes.length <= window->most_changes &&
                                   window->bytes <= window->most_bytes))
            break;
        window->floor = window->start = oldest->entry.revision;
        window->dropped_changes++;
        window->dropped_bytes += size_of(&oldest->entry);
        drop(window, oldest);
    }
}

static bool is_deletion(const json_t *event)
{
    return text_equal(json_text_at(event, "type", ""), "DELETE");
}

/* A deletion has no value to say what its revision is, and is given the latest that is free.
 * Returns NULL for what is no change to the store. */
static struct change *read_event(const char *prefix, const json_t *event, int64_t latest_free)
{
    AUTO_PAIR struct etcd_pair now = {.revision = latest_free};
    AUTO_PAIR struct etcd_pair before = {0};
    struct error err;
    if (is_deletion(event)) {
        etcd_pair_read_key(&now, prefix, json_at(event, "kv"));
    } else if (etcd_pair_read(&now, prefix, json_at(event, "kv"), &err) < 0) {
        if (now.key)
            log_error("%s", err.message);
        return NULL;
    }
    if (!now.key)
        return NULL;
    if (json_at(event, "prev_kv") &&
        etcd_pair_read(&before, prefix, json_at(event, "prev_kv"), &err) < 0)
        before.value = (struct slice){0};

    struct change *change = xcalloc(1, sizeof *change);
    change->entry = store_entry_copy(
        &(struct store_entry){now.key, MIN(now.revision, latest_free), now.value, before.value});
    return change;
}

int etcd_window_add(struct etcd_window *window, const char *prefix, const json_t *events)
{
    size_t i;
    const json_t *event;
    json_array_foreach(events, i, event) {
        bool replaces = is_deletion(event) || etcd_number_at(event, "kv.version") > 1;
        if (replaces && !json_at(event, "prev_kv"))
            return -ERANGE;
    }

    window->end = etcd_number_at(json_array_get(events, 0), "kv.mod_revision") * ETCD_STRIDE;
    struct list added = {0};
    int64_t latest_free = window->end;
    for (i = json_array_size(events); i-- > 0;) {
        struct change *change = read_event(prefix, json_array_get(events, i), latest_free);
        if (!change)
            continue;
        latest_free = change->entry.revision - 1;
        window->bytes += size_of(&change->entry);
        list_prepend(&added, &change->node);
    }
    while (added.first)
        list_append(&window->changes, added.first);
    trim(window);
    return 0;
}

static const struct change *change_at(struct list_node *node)
{
    return LIST_ITEM(node, struct change, node);
}

void etcd_window_read(const struct etcd_window *window, const struct store_watch *watch,
                      struct store_page *page)
{
    /* Nearly every watcher is close to the end. */
    struct list_node *next = NULL;
    for (struct list_node *node = window->changes.last;
         node && change_at(node)->entry.revision > watch->after; node = node->previous)
        next = node;

    page->revision = MAX(window->end, watch->after);
    for (size_t bytes = 0; next; next = next->next) {
        const struct store_entry *entry = &change_at(next)->entry;
        if (!slice_starts_with(slice_of(entry->key), slice_of(watch->prefix)))
            continue;
        if (page->count == STORE_CHANGES_IN_A_PAGE || bytes >= STORE_PAGE_BYTES) {
            page->more = true;
            page->revision = page->entries[page->count - 1].revision;
            return;
        }
        store_page_append(page, entry);
        bytes += entry->value.length + entry->previous.length;
    }
}
