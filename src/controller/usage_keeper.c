#include "controller/usage_keeper.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/shortage.h"
#include "base/timer.h"
#include "base/work.h"
#include "controller/disk.h"
#include "controller/layout.h"

#define FOLDER "usage"
#define FILE_NAME "history"
#define PATH FOLDER "/" FILE_NAME

enum {
    LARGEST_FILE = 1024 * MIB,
    BYTES_IN_A_MINUTE = 4 * MIB, /* a larger file is written less often */
    REMEMBERED_BATCHES = 256,
};

struct usage_keeper {
    struct controller *controller;
    struct usage_book book; /* the thread's until is_read */
    bool is_read, is_changed, is_closing;
    bool must_read_again; /* the thread was short of descriptors or memory */
    struct list waiters;
    struct timer *upkeep, *reading;

    int64_t batches[REMEMBERED_BATCHES];
    size_t batch_count; /* ever added */

    /* The thread's while is_writing. */
    bool is_writing, is_failing;
    struct buffer packed;
    int64_t pause_ms;
};

/* Writing */

static int write_file(const struct usage_keeper *keeper, struct error *err)
{
    if (keeper->packed.length == 0)
        return fs_remove_tree(AT_FDCWD, PATH, err);
    int64_t reserve = keeper->controller->role->settings.min_free_disk;
    if (disk_free_space() - (int64_t)keeper->packed.length < reserve)
        return error_say(err, -ENOSPC, "the disk is full");
    int r = fs_make_folders(AT_FDCWD, FOLDER, 0700, err);
    return r < 0 ? r : fs_replace_file(AT_FDCWD, PATH, 0600, buffer_slice(&keeper->packed), err);
}

static void write_on_thread(void *arg)
{
    struct usage_keeper *keeper = arg;
    struct error err;
    int r = write_file(keeper, &err);
    if (r < 0 && !keeper->is_failing)
        log_warning("the history of usage would not survive a restart: %s", err.message);
    keeper->is_failing = r < 0;
    buffer_release(&keeper->packed);
}

static void note_change(struct usage_keeper *keeper)
{
    keeper->is_changed = true;
    timer_start_by(keeper->upkeep, keeper->pause_ms);
}

static void on_written(void *arg)
{
    struct usage_keeper *keeper = arg;
    keeper->is_writing = false;
    if (keeper->is_changed || (keeper->is_failing && !keeper->is_closing))
        note_change(keeper);
}

static void start_writing(struct usage_keeper *keeper)
{
    if (!keeper->is_changed || keeper->is_writing)
        return;
    if (map_size(&keeper->book.records))
        usage_book_pack(&keeper->book, &keeper->packed);
    keeper->pause_ms = (1 + (int64_t)keeper->packed.length / BYTES_IN_A_MINUTE) * MINUTE_MS;
    keeper->is_changed = false;
    keeper->is_writing = true;
    work_submit(keeper->controller->role->loop, write_on_thread, on_written, keeper);
}

static void keep_up(void *arg)
{
    struct usage_keeper *keeper = arg;
    if (keeper->is_closing)
        return;
    size_t count = map_size(&keeper->book.records);
    usage_book_age(&keeper->book, clock_wall_ms());
    keeper->is_changed |= map_size(&keeper->book.records) < count;
    start_writing(keeper);
    if (map_size(&keeper->book.records))
        timer_start(keeper->upkeep, HOUR_MS);
}

bool usage_keeper_close(struct usage_keeper *keeper)
{
    if (!keeper)
        return true;
    /* Nothing changes a closing book, so the next leader's file is never written over. */
    keeper->is_closing = true;
    start_writing(keeper);
    return keeper->is_read && !keeper->is_writing;
}

/* Deleted functions */

void usage_keeper_remove(struct usage_keeper *keeper, const char *uid)
{
    if (keeper && keeper->is_read && !keeper->is_closing &&
        usage_book_remove(&keeper->book, slice_of(uid)))
        note_change(keeper);
}

/* Functions that are in the book, and may have been deleted. Only these are judged by a reading of
 * the store, which knows nothing of those that come while it is under way. */
struct doubt {
    struct usage_keeper *keeper;
    struct map uids;
};

static void on_uids_read(struct store_result *result, void *arg)
{
    AUTO_FREE struct doubt *doubt = arg;
    if (result->code == 0) {
        for (size_t i = 0; i < result->page.count; i++)
            map_remove(&doubt->uids, slice_of(result->page.entries[i].key + strlen(LAYOUT_UIDS)));
        MAP_FOR_EACH(entry, &doubt->uids)
            usage_keeper_remove(doubt->keeper, entry->key);
    }
    map_release(&doubt->uids);
}

static struct doubt *doubt_new(struct usage_keeper *keeper)
{
    struct doubt *doubt = xmalloc(sizeof *doubt);
    *doubt = (struct doubt){keeper};
    return doubt;
}

/* A function's last calls may be told of after its deletion. */
static void check_exists(struct usage_keeper *keeper, struct slice uid)
{
    struct doubt *doubt = doubt_new(keeper);
    map_put(&doubt->uids, uid, doubt);
    AUTO_FREE char *key = xasprintf(LAYOUT_UIDS "%.*s", SLICE_ARGS(uid));
    store_read(keeper->controller->store, &(struct store_range){key}, on_uids_read, doubt);
}

void usage_keeper_sweep(struct usage_keeper *keeper)
{
    if (!keeper || !keeper->is_read || map_size(&keeper->book.records) == 0)
        return;
    struct doubt *doubt = doubt_new(keeper);
    MAP_FOR_EACH(entry, &keeper->book.records)
        map_put(&doubt->uids, slice_of(entry->key), doubt);
    struct store_range range = {LAYOUT_UIDS, .prefix = true};
    store_read(keeper->controller->store, &range, on_uids_read, doubt);
}

/* Reading */

/* What a controller was writing when it was killed. */
static void remove_drafts(void)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, FOLDER);
    for (struct dirent *entry; folder && (entry = fs_next_entry(folder));)
        if (slice_starts_with(slice_of(entry->d_name), SLICE(FILE_NAME ".")))
            unlinkat(dirfd(folder), entry->d_name, 0);
}

static void read_on_thread(void *arg)
{
    struct usage_keeper *keeper = arg;
    remove_drafts();
    AUTO_BUFFER struct buffer bytes = {0};
    struct error err;
    int r = fs_read_file(AT_FDCWD, PATH, LARGEST_FILE, &bytes, &err);
    keeper->must_read_again = shortage_is_cause(r);
    if (r == 0)
        r = usage_book_unpack(&keeper->book, buffer_slice(&bytes), &err);
    if (r < 0 && r != -ENOENT && !keeper->must_read_again)
        log_warning("the history of usage in " PATH " is lost: %s", err.message);
}

static void on_read(void *arg)
{
    struct usage_keeper *keeper = arg;
    if (keeper->must_read_again && !keeper->is_closing) {
        timer_start(keeper->reading, SECOND_MS);
        return;
    }
    keeper->is_read = true;
    keep_up(keeper);
    usage_keeper_sweep(keeper);
    while (keeper->waiters.first) {
        struct usage_waiter *waiter = LIST_FIRST(&keeper->waiters, struct usage_waiter, node);
        list_remove(&waiter->node);
        reply_pump(waiter->reply);
    }
}

static void start_reading(void *arg)
{
    struct usage_keeper *keeper = arg;
    work_submit(keeper->controller->role->loop, read_on_thread, on_read, keeper);
}

const struct usage_book *usage_keeper_book(struct usage_waiter *waiter)
{
    struct controller *controller = waiter->reply->controller;
    struct usage_keeper *keeper = controller->usage;
    if (!keeper) {
        keeper = controller->usage = xcalloc(1, sizeof *keeper);
        keeper->controller = controller;
        keeper->upkeep = timer_new(controller->role->loop, keep_up, keeper);
        keeper->reading = timer_new(controller->role->loop, start_reading, keeper);
        keeper->pause_ms = MINUTE_MS;
        start_reading(keeper);
    }
    if (keeper->is_read)
        return &keeper->book;
    list_append(&keeper->waiters, &waiter->node);
    return NULL;
}

/* Adding */

static bool has_had(const struct usage_keeper *keeper, int64_t batch)
{
    for (size_t i = 0; i < MIN(keeper->batch_count, (size_t)REMEMBERED_BATCHES); i++)
        if (keeper->batches[i] == batch)
            return true;
    return false;
}

void usage_keeper_add(struct usage_keeper *keeper, int64_t batch, struct slice rows)
{
    if (keeper->is_closing || has_had(keeper, batch))
        return;
    keeper->batches[keeper->batch_count++ % REMEMBERED_BATCHES] = batch;

    int64_t now_ms = clock_wall_ms();
    size_t malformed = 0;
    while (rows.length) {
        struct usage_row row;
        if (!usage_row_read(slice_split(&rows, '\n'), &row))
            malformed++;
        else if (usage_book_add(&keeper->book, &row, now_ms))
            check_exists(keeper, row.uid);
    }
    if (malformed)
        log_warning("dropped %zu malformed rows of usage", malformed);
    note_change(keeper);
}
