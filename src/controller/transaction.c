#include "controller/transaction.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/work.h"

enum { MOST_AT_ONCE = 4096, MOST_ATTEMPTS = 100 };

struct transactions {
    uv_loop_t *loop;
    struct store *store;
    struct map queues; /* subject: struct list of transactions, of which the first is running */
    size_t count;
    int64_t last_revision;
    bool is_closed;
};

struct reading {
    bool prefix;
    struct store_page page;

    /* Of a mirror's prefix. The page then has only a revision. */
    struct transaction_mirror *mirror;
    int64_t watched_after;
};

struct change {
    enum store_action action;
    size_t length;
    char value[];
};

struct transaction {
    struct transactions *all;
    const struct transaction_events *events;
    void *arg;
    char *subject;
    struct list_node turn;

    struct map readings, changes; /* by key */
    struct reading *fetching;
    void (*awaited)(void *arg);
    void *awaited_arg;
    int attempts;
};

static void run_plan(void *arg);

struct transactions *transactions_new(uv_loop_t *loop, struct store *store)
{
    struct transactions *all = xmalloc(sizeof *all);
    *all = (struct transactions){.loop = loop, .store = store};
    return all;
}

int64_t transactions_last_revision(const struct transactions *all)
{
    return all->last_revision;
}

void transaction_discard(struct transaction *transaction)
{
    MAP_FOR_EACH(entry, &transaction->changes)
        free(entry->value);
    map_release(&transaction->changes);
}

static void forget_readings(struct transaction *transaction)
{
    MAP_FOR_EACH(entry, &transaction->readings) {
        AUTO_FREE struct reading *reading = entry->value;
        store_page_release(&reading->page);
    }
    map_release(&transaction->readings);
}

/* Returns the transaction whose turn it is now, if any. */
static struct transaction *leave_queue(struct transaction *transaction)
{
    struct list *queue = transaction->turn.owner;
    if (!queue)
        return NULL;
    list_remove(&transaction->turn);
    if (queue->first)
        return LIST_FIRST(queue, struct transaction, turn);
    free(map_remove(&transaction->all->queues, slice_of(transaction->subject)));
    return NULL;
}

static void finish(struct transaction *transaction, struct store_result *result)
{
    struct transaction *next = leave_queue(transaction);
    transaction->all->count--;
    transaction->events->done(result, transaction->arg);

    transaction_discard(transaction);
    forget_readings(transaction);
    free(transaction->subject);
    free(transaction);
    if (next)
        run_plan(next);
}

static void on_committed(struct store_result *result, void *arg)
{
    struct transaction *transaction = arg;
    if (result->code == -ESTALE && ++transaction->attempts < MOST_ATTEMPTS) {
        forget_readings(transaction);
        run_plan(transaction);
        return;
    }
    if (result->code == -ESTALE)
        result->code = error_say(&result->error, -EBUSY,
                                 "what this write depends on keeps changing; try again");
    if (result->code == 0)
        transaction->all->last_revision =
            MAX(transaction->all->last_revision, result->page.revision);
    finish(transaction, result);
}

/* A guard on a prefix sees keys come and change; only one on the key itself sees it go. */
static struct store_guard *guard_readings(const struct transaction *transaction, size_t *ret_count)
{
    size_t count = 0;
    MAP_FOR_EACH(entry, &transaction->readings)
        count += ((struct reading *)entry->value)->page.count + 1;
    struct store_guard *guards = xcalloc(count, sizeof *guards);

    count = 0;
    MAP_FOR_EACH(entry, &transaction->readings) {
        const struct reading *reading = entry->value;
        const struct store_page *page = &reading->page;
        if (reading->prefix)
            guards[count++] = (struct store_guard){entry->key, true, page->revision};
        else if (page->count == 0)
            guards[count++] = (struct store_guard){entry->key, false, 0};
        for (size_t i = 0; i < page->count; i++)
            guards[count++] =
                (struct store_guard){page->entries[i].key, false, page->entries[i].revision};
    }
    *ret_count = count;
    return guards;
}

static void commit(struct transaction *transaction)
{
    size_t guard_count, change_count = 0;
    AUTO_FREE struct store_guard *guards = guard_readings(transaction, &guard_count);
    AUTO_FREE struct store_change *changes =
        xcalloc(map_size(&transaction->changes), sizeof *changes);
    MAP_FOR_EACH(entry, &transaction->changes) {
        const struct change *change = entry->value;
        changes[change_count++] =
            (struct store_change){change->action, entry->key, {change->value, change->length}};
    }
    struct store_commit whole = {guards, guard_count, changes, change_count};
    store_commit(transaction->all->store, &whole, on_committed, transaction);
}

static void run_plan(void *arg)
{
    struct transaction *transaction = arg;
    struct store_result result = {0};

    transaction_discard(transaction);
    result.code = transaction->events->plan(transaction, &result.error, transaction->arg);
    if (result.code == -EAGAIN && (transaction->fetching || transaction->awaited))
        return;
    if (result.code == 0 && map_size(&transaction->changes))
        commit(transaction);
    else
        finish(transaction, &result);
}

/* Returns whether it is the transaction's turn already. */
static bool join_queue(struct transaction *transaction)
{
    struct map *queues = &transaction->all->queues;
    struct list *queue = map_get(queues, slice_of(transaction->subject));
    if (!queue) {
        queue = xcalloc(1, sizeof *queue);
        map_put(queues, slice_of(transaction->subject), queue);
    }
    list_append(queue, &transaction->turn);
    return queue->length == 1;
}

bool transactions_are_under_way(const struct transactions *all)
{
    return all->count > 0;
}

void transactions_close(struct transactions *all)
{
    all->is_closed = true;
}

static int check_room(const struct transactions *all, struct error *err)
{
    if (all->is_closed)
        return error_say(err, -EBUSY, "another controller has taken over; try again");
    if (all->count >= MOST_AT_ONCE)
        return error_say(err, -EBUSY, "%d requests are waiting for the store; try again",
                         MOST_AT_ONCE);
    return 0;
}

void transaction_start(struct transactions *all, const char *subject,
                       const struct transaction_events *events, void *arg)
{
    struct store_result result = {0};
    result.code = check_room(all, &result.error);
    if (result.code < 0) {
        events->done(&result, arg);
        return;
    }
    struct transaction *transaction = xmalloc(sizeof *transaction);
    *transaction = (struct transaction){.all = all, .events = events, .arg = arg};
    replace_string(&transaction->subject, subject);
    all->count++;
    if (!subject || join_queue(transaction))
        run_plan(transaction);
}

static void on_fetched(struct store_result *result, void *arg)
{
    struct transaction *transaction = arg;
    if (result->code < 0) {
        finish(transaction, result);
        return;
    }
    take_ptr(&transaction->fetching)->page = result->page;
    result->page = (struct store_page){0};
    run_plan(transaction);
}

static int read_range(struct transaction *transaction, const struct store_range *range,
                      const struct store_page **ret)
{
    struct reading *reading = map_get(&transaction->readings, slice_of(range->key));
    if (reading) {
        *ret = &reading->page;
        return 0;
    }
    reading = xcalloc(1, sizeof *reading);
    reading->prefix = range->prefix;
    map_put(&transaction->readings, slice_of(range->key), reading);
    transaction->fetching = reading;
    store_read(transaction->all->store, range, on_fetched, transaction);
    return -EAGAIN;
}

int transaction_get(struct transaction *transaction, const char *key,
                    const struct store_entry **ret)
{
    const struct store_page *page;
    int r = read_range(transaction, &(struct store_range){.key = key}, &page);
    if (r == 0)
        *ret = page->count ? page->entries : NULL;
    return r;
}

int transaction_list(struct transaction *transaction, const char *prefix,
                     const struct store_page **ret)
{
    return read_range(transaction, &(struct store_range){.key = prefix, .prefix = true}, ret);
}

static void resume_with_mirror(struct transaction *transaction, struct store_result *result)
{
    if (result->code < 0) {
        finish(transaction, result);
        return;
    }
    take_ptr(&transaction->fetching)->page.revision = result->page.revision;
    run_plan(transaction);
}

static void on_mirror_listed(struct store_result *result, void *arg)
{
    struct transaction *transaction = arg;
    struct transaction_mirror *mirror = transaction->fetching->mirror;
    if (result->code == 0) {
        mirror->clear(mirror);
        for (size_t i = 0; i < result->page.count; i++)
            mirror->take(mirror, &result->page.entries[i]);
        mirror->is_filled = true;
        mirror->revision = result->page.revision;
    }
    resume_with_mirror(transaction, result);
}

static void list_for_mirror(struct transaction *transaction)
{
    struct store_range range = {transaction->fetching->mirror->prefix, .prefix = true};
    store_read(transaction->all->store, &range, on_mirror_listed, transaction);
}

static void on_mirror_changes(struct store_result *result, void *arg)
{
    struct transaction *transaction = arg;
    const struct store_page *page = &result->page;
    /* A full page may end in the middle of a commit. */
    if (result->code == -ERANGE || (result->code == 0 && page->more)) {
        list_for_mirror(transaction);
        return;
    }

    /* Other transactions may have moved it meanwhile: on, or with a slow list, back. */
    struct transaction_mirror *mirror = transaction->fetching->mirror;
    if (result->code == 0 && mirror->revision >= transaction->fetching->watched_after) {
        for (size_t i = 0; i < page->count; i++)
            if (page->entries[i].revision > mirror->revision)
                mirror->take(mirror, &page->entries[i]);
        mirror->revision = MAX(mirror->revision, page->revision);
    }
    resume_with_mirror(transaction, result);
}

int transaction_consult(struct transaction *transaction, struct transaction_mirror *mirror)
{
    struct reading *reading = map_get(&transaction->readings, slice_of(mirror->prefix));
    if (reading && mirror->revision >= reading->page.revision) {
        reading->page.revision = mirror->revision;
        return 0;
    }
    if (!reading) {
        reading = xmalloc(sizeof *reading);
        *reading = (struct reading){.prefix = true, .mirror = mirror};
        map_put(&transaction->readings, slice_of(mirror->prefix), reading);
    }

    transaction->fetching = reading;
    reading->watched_after = mirror->revision;
    struct store_watch watch = {mirror->prefix, mirror->revision};
    if (mirror->is_filled)
        store_watch(transaction->all->store, &watch, on_mirror_changes, transaction);
    else
        list_for_mirror(transaction);
    return -EAGAIN;
}

static void run_awaited(void *arg)
{
    struct transaction *transaction = arg;
    transaction->awaited(transaction->awaited_arg);
}

static void on_awaited(void *arg)
{
    struct transaction *transaction = arg;
    transaction->awaited = NULL;
    run_plan(transaction);
}

int transaction_await(struct transaction *transaction, void (*run)(void *arg), void *arg)
{
    transaction->awaited = run;
    transaction->awaited_arg = arg;
    work_submit(transaction->all->loop, run_awaited, on_awaited, transaction);
    return -EAGAIN;
}

static void note(struct transaction *transaction, enum store_action action, const char *key,
                 struct slice value)
{
    struct change *change = xmalloc(sizeof *change + value.length);
    change->action = action;
    change->length = value.length;
    memcpy(change->value, value.data, value.length);
    free(map_put(&transaction->changes, slice_of(key), change));
}

void transaction_put(struct transaction *transaction, const char *key, struct slice value)
{
    note(transaction, STORE_PUT, key, value);
}

void transaction_delete(struct transaction *transaction, const char *key)
{
    note(transaction, STORE_DELETE, key, SLICE(""));
}

void transaction_delete_prefix(struct transaction *transaction, const char *prefix)
{
    note(transaction, STORE_DELETE_PREFIX, prefix, SLICE(""));
}
