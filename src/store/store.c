#include "store/store.h"

#include "base/alloc.h"
#include "store/driver.h"

const struct store_driver *const store_drivers[] = {&store_sqlite, &store_etcd, NULL};

static bool answers_to(const struct store_driver *driver, struct slice scheme)
{
    return slice_equal(scheme, slice_of(driver->scheme)) ||
           (driver->tls_scheme && slice_equal(scheme, slice_of(driver->tls_scheme)));
}

int store_open(uv_loop_t *loop, const struct store_options *options, struct store **ret,
               struct error *err)
{
    struct slice location = slice_of(options->url);
    struct slice scheme = slice_split(&location, ':');
    for (const struct store_driver *const *driver = store_drivers; *driver; driver++)
        if (answers_to(*driver, scheme))
            return (*driver)->open(loop, location.data, options, ret, err);
    return error_say(err, -EINVAL, "there is no store of the kind \"%.*s\"", SLICE_ARGS(scheme));
}

void store_read(struct store *store, const struct store_range *range, store_done_fn *done,
                void *arg)
{
    store->driver->read(store, range, done, arg);
}

void store_watch(struct store *store, const struct store_watch *watch, store_done_fn *done,
                 void *arg)
{
    store->driver->watch(store, watch, done, arg);
}

void store_commit(struct store *store, const struct store_commit *commit, store_done_fn *done,
                  void *arg)
{
    store->driver->commit(store, commit, done, arg);
}

void store_lease(struct store *store, const struct store_lease *lease, store_done_fn *done,
                 void *arg)
{
    store->driver->lease(store, lease, done, arg);
}

void store_close(struct store *store)
{
    store->driver->close(store);
}

/* Copies bytes to *room, ends them with NUL and moves *room past that. Absent stays absent. */
static struct slice place(char **room, struct slice bytes)
{
    if (!bytes.data)
        return bytes;
    char *start = memcpy(*room, bytes.data, bytes.length);
    start[bytes.length] = '\0';
    *room += bytes.length + 1;
    return (struct slice){start, bytes.length};
}

struct store_entry store_entry_copy(const struct store_entry *entry)
{
    char *room = xmalloc(strlen(entry->key) + entry->value.length + entry->previous.length + 3);
    struct store_entry copy = {room, entry->revision};
    place(&room, slice_of(entry->key));
    copy.value = place(&room, entry->value);
    copy.previous = place(&room, entry->previous);
    return copy;
}

void store_page_append(struct store_page *page, const struct store_entry *entry)
{
    bool full = (page->count & (page->count - 1)) == 0;
    if (full)
        page->entries = xrealloc(page->entries, MAX(page->count * 2, 1), sizeof *entry);
    page->entries[page->count++] = store_entry_copy(entry);
}

void store_page_release(struct store_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        free(page->entries[i].key);
    free(page->entries);
    *page = (struct store_page){0};
}

struct store_commit *store_commit_copy(const struct store_commit *commit)
{
    size_t size = sizeof *commit;
    for (size_t i = 0; i < commit->guard_count; i++)
        size += sizeof(struct store_guard) + strlen(commit->guards[i].key) + 1;
    for (size_t i = 0; i < commit->change_count; i++)
        size += sizeof(struct store_change) + strlen(commit->changes[i].key) +
                commit->changes[i].value.length + 2;

    struct store_commit *copy = xmalloc(size);
    struct store_guard *guards = (struct store_guard *)(copy + 1);
    struct store_change *changes = (struct store_change *)(guards + commit->guard_count);
    char *room = (char *)(changes + commit->change_count);

    for (size_t i = 0; i < commit->guard_count; i++) {
        guards[i] = commit->guards[i];
        guards[i].key = place(&room, slice_of(guards[i].key)).data;
    }
    for (size_t i = 0; i < commit->change_count; i++) {
        changes[i] = commit->changes[i];
        changes[i].key = place(&room, slice_of(changes[i].key)).data;
        changes[i].value = place(&room, changes[i].value);
    }
    *copy = (struct store_commit){guards, commit->guard_count, changes, commit->change_count};
    return copy;
}

struct store_lease *store_lease_copy(const struct store_lease *lease)
{
    struct store_lease *copy =
        xmalloc(sizeof *copy + strlen(lease->key) + lease->holder.length + 2);
    char *room = (char *)(copy + 1);
    copy->key = place(&room, slice_of(lease->key)).data;
    copy->holder = place(&room, lease->holder);
    copy->ttl_ms = lease->ttl_ms;
    return copy;
}
