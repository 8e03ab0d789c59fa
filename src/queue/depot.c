/* The depot's file: its schema, its transactions, and its place on the disk.
 *
 * Even to remove a row, SQLite appends to its journal, which it can reuse only after copying it to
 * the file. So that a full disk can stop neither, we hold space for both ahead of need, and events
 * are accepted only while some is to spare. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "queue/depot_rows.h"
#include "wal/wal.h"

enum { PAGE_BYTES = 4096 };
#define JOURNAL_BYTES (8 * MIB) /* as in journal_size_limit */
#define SPARE_BYTES (4 * MIB)   /* for the results and dead letters of a drain */
#define GROWTH_BYTES MIB
#define SHRINK_FROM_BYTES (16 * MIB)

static const char file_settings[] = "PRAGMA page_size = 4096;"
                                    "PRAGMA auto_vacuum = INCREMENTAL;";
static const char connection_settings[] = "PRAGMA journal_mode = WAL;"
                                          "PRAGMA synchronous = FULL;"
                                          "PRAGMA journal_size_limit = 8388608;"
                                          "PRAGMA secure_delete = FAST;"
                                          "PRAGMA cache_size = -2048;"
                                          "PRAGMA temp_store = MEMORY;";

/* events.due is 0 once it is due. Notes expire in the order of their ids. */
static const char schema[] =
    "BEGIN;"
    "CREATE TABLE totals (newest_id INTEGER, bytes INTEGER);"
    "INSERT INTO totals VALUES (0, 0);"
    "CREATE TABLE mailboxes (name TEXT PRIMARY KEY, due INTEGER, delayed INTEGER) WITHOUT ROWID;"
    "CREATE TABLE bodies (id INTEGER PRIMARY KEY, label TEXT, text TEXT);"
    "CREATE TABLE shares (body INTEGER PRIMARY KEY, others INTEGER);"
    "CREATE TABLE events (id INTEGER PRIMARY KEY, due INTEGER, body INTEGER, size INTEGER,"
    "  begun INTEGER, mailbox TEXT, function TEXT, result TEXT);"
    "CREATE INDEX events_in_order ON events (mailbox, due, id, size);"
    "CREATE INDEX events_delayed ON events (due) WHERE due > 0;"
    "CREATE INDEX events_awaited ON events (result) WHERE result IS NOT NULL;"
    "CREATE TABLE letters (id INTEGER PRIMARY KEY, time INTEGER, body INTEGER, size INTEGER,"
    "  cost INTEGER, namespace TEXT, trigger TEXT, function TEXT, mailbox TEXT, target TEXT,"
    "  result TEXT, summary TEXT, outcome TEXT);"
    "CREATE INDEX letters_by_namespace ON letters (namespace);"
    "CREATE INDEX letters_by_trigger ON letters (namespace, trigger);"
    "CREATE INDEX letters_by_function ON letters (namespace, function);"
    "CREATE INDEX letters_by_both ON letters (namespace, trigger, function);"
    "CREATE TABLE notes (id INTEGER PRIMARY KEY, time INTEGER, cost INTEGER, name TEXT UNIQUE,"
    "  text TEXT);"
    "CREATE TABLE logs (name TEXT PRIMARY KEY, length INTEGER, position INTEGER) WITHOUT ROWID;"
    "CREATE TABLE records (log TEXT, number INTEGER, text TEXT, PRIMARY KEY (log, number))"
    "  WITHOUT ROWID;"
    "CREATE TABLE marks (log TEXT, number INTEGER, text TEXT, PRIMARY KEY (log, number))"
    "  WITHOUT ROWID;"
    "CREATE INDEX marks_by_text ON marks (text);"
    "PRAGMA user_version = 1;"
    "COMMIT;";

/* Disk space */

struct usage {
    int64_t whole, live; /* bytes of the file, and those of them that hold something */
};

static struct usage measure(struct depot *depot)
{
    int64_t pages = sql_number(&depot->sql, "PRAGMA page_count", "");
    int64_t unused = sql_number(&depot->sql, "PRAGMA freelist_count", "");
    return (struct usage){pages * PAGE_BYTES, (pages - unused) * PAGE_BYTES};
}

/* Makes sure that the file can grow to this size. Not every file system can promise that. */
static int hold_space(int fd, int64_t bytes)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    if (status.st_size >= bytes || status.st_blocks * 512 >= bytes + GROWTH_BYTES / 2)
        return 0;

    int64_t missing = bytes - status.st_size;
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, status.st_size, missing + GROWTH_BYTES) == 0 ||
        fallocate(fd, FALLOC_FL_KEEP_SIZE, status.st_size, missing) == 0)
        return 0;
    return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? -errno : 0;
}

static int hold_spare_space(struct depot *depot, struct usage usage)
{
    int r = hold_space(depot->journal, JOURNAL_BYTES);
    return r < 0 ? r : hold_space(depot->file, MAX(usage.whole, usage.live + SPARE_BYTES));
}

/* Empties the journal into the file, and cuts the file to its length. */
static void checkpoint(struct depot *depot)
{
    sqlite3_wal_checkpoint_v2(depot->sql.connection, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
}

static bool is_worth_shrinking(const struct depot *depot, struct usage usage)
{
    int64_t unused = usage.whole - usage.live;
    if (depot->shrinking)
        return unused > SPARE_BYTES;
    return unused > SHRINK_FROM_BYTES && unused > 3 * usage.live;
}

/* Opening */

struct depot *depot_new(const char *path, int64_t capacity, int64_t retention_ms)
{
    struct depot *depot = xcalloc(1, sizeof *depot);
    depot->path = xstrdup(path);
    depot->capacity = capacity;
    depot->retention_ms = retention_ms;
    depot->file = depot->journal = -1;
    return depot;
}

/* In this order, since closing any descriptor of a file drops the process's locks on it. */
void depot_disconnect(struct depot *depot)
{
    sql_close(&depot->sql);
    close_fd(&depot->journal);
    close_fd(&depot->file);
}

void depot_free(struct depot *depot)
{
    depot_disconnect(depot);
    free(depot->path);
    free(depot);
}

void depot_read_totals(struct depot *depot)
{
    AUTO_ROWS sqlite3_stmt *row = sql_query(&depot->sql, "SELECT * FROM totals", "");
    if (sql_next(&depot->sql, row))
        depot->committed =
            (struct depot_totals){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
}

static int open_tables(struct depot *depot, struct error *err)
{
    struct sql *sql = &depot->sql;
    sql_open(sql, depot->path);
    /* The totals are kept in memory, so nobody else may write. It also saves locking each time. */
    sql_script(sql, "PRAGMA locking_mode = EXCLUSIVE");
    int version = (int)sql_number(sql, "PRAGMA user_version", "");
    if (version > DEPOT_SCHEMA_VERSION)
        return error_say(err, -EPROTO,
                         "%s was written by a newer Kaon: its schema is version %d, and this "
                         "program knows up to %d",
                         depot->path, version, DEPOT_SCHEMA_VERSION);

    sql_script(sql, version == 0 ? file_settings : "");
    sql_script(sql, connection_settings);
    sql_script(sql, version == 0 ? schema : "");
    depot_read_totals(depot);
    return sql_check(sql, err);
}

static int open_file(const char *path, int *ret, struct error *err)
{
    *ret = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return *ret < 0 ? error_set(err, -errno, "open %s", path) : 0;
}

/* Not beside the path that we were given, if that is a link. */
static const char *journal_path(const struct depot *depot)
{
    return sqlite3_filename_wal(sqlite3_db_filename(depot->sql.connection, "main"));
}

int depot_connect(struct depot *depot, struct error *err)
{
    if (depot->file >= 0)
        return 0;

    /* SQLite would make the file readable by everyone. Its journal takes this one's mode. */
    int r = open_file(depot->path, &depot->file, err);
    if (r == 0)
        r = open_tables(depot, err);
    if (r == 0)
        r = open_file(journal_path(depot), &depot->journal, err);
    if (r < 0)
        depot_disconnect(depot);
    else
        hold_spare_space(depot, measure(depot));
    return r;
}

/* Transactions */

void depot_begin(struct depot *depot, bool may_grow, struct map *changes)
{
    depot->changes = changes;
    depot->totals = depot->committed;
    depot->now_ms = clock_wall_ms();
    depot->may_grow = may_grow;
    depot->has_grown = false;
    sql_run(&depot->sql, "BEGIN IMMEDIATE", "");
}

static void roll_back(struct depot *depot)
{
    wal_roll_back(depot->sql.connection);
    checkpoint(depot);
}

int depot_seal(struct depot *depot, struct error *err)
{
    struct sql *sql = &depot->sql;
    struct depot_totals totals = depot->totals;
    depot_save_mailboxes(depot);
    if (totals.newest_id != depot->committed.newest_id || totals.bytes != depot->committed.bytes)
        sql_run(sql, "UPDATE totals SET newest_id = ?, bytes = ?", "ii", totals.newest_id,
                totals.bytes);

    struct usage usage = measure(depot);
    int r =
        depot->has_grown ? hold_spare_space(depot, usage) : hold_space(depot->file, usage.whole);
    if (r < 0)
        sql_fail(sql, r);
    return sql_check(sql, err);
}

int depot_conclude(struct depot *depot, int code, struct error *err)
{
    int r = code ?: sql_check(&depot->sql, err);
    if (r == 0)
        r = wal_commit(depot->sql.connection, depot->path, err);
    if (r < 0)
        roll_back(depot);
    else
        depot->committed = depot->totals;
    if (depot->shrinking && !is_worth_shrinking(depot, measure(depot))) {
        depot->shrinking = false;
        checkpoint(depot);
    }
    /* A checkpoint gives up what was held. */
    hold_spare_space(depot, measure(depot));
    return r;
}

int depot_end(struct depot *depot, struct error *err)
{
    return depot_conclude(depot, depot_seal(depot, err), err);
}

/* Tidying */

static bool release_overdue(struct depot *depot)
{
    AUTO_ITEM struct depot_item item = {0};
    if (!depot_find_overdue(depot, &item))
        return false;
    depot_remove_event(depot, &item);
    item.due_ms = 0;
    depot_add_event(depot, &item, &(struct queue_recipient){item.mailbox, item.function});
    return true;
}

static char *find_expired_note(struct depot *depot)
{
    AUTO_ROWS sqlite3_stmt *row =
        sql_query(&depot->sql, "SELECT time, name FROM notes ORDER BY id LIMIT 1", "");
    bool has_expired = sql_next(&depot->sql, row) &&
                       sqlite3_column_int64(row, 0) + depot->retention_ms <= depot->now_ms;
    return has_expired ? sql_text(row, 1) : NULL;
}

void depot_tidy(struct depot *depot)
{
    /* More than a slice, to keep up with the busiest writers, who get a turn after each. */
    enum { STEPS = 4 * QUEUE_SLICE };

    for (int i = 0; i < STEPS; i++)
        if (!release_overdue(depot))
            break;

    for (int64_t i = 0, freed = 0; i < STEPS && freed < QUEUE_WINDOW_BYTES; i++) {
        AUTO_FREE char *name = find_expired_note(depot);
        if (!name)
            break;
        freed += depot_remove_note(depot, name);
    }

    depot->shrinking = is_worth_shrinking(depot, measure(depot));
    if (depot->shrinking)
        sql_script(&depot->sql, "PRAGMA incremental_vacuum(256)");
}

int64_t depot_next_tidy_ms(struct depot *depot)
{
    struct sql *sql = &depot->sql;
    int64_t due_ms = sql_number(sql, "SELECT min(due) FROM events WHERE due > 0", "");
    int64_t noted_ms = sql_number(sql, "SELECT time FROM notes ORDER BY id LIMIT 1", "");
    bool shrinks = is_worth_shrinking(depot, measure(depot));

    struct error ignored; /* the tidying will meet it again */
    if (sql_check(sql, &ignored) < 0 || shrinks)
        return 0;
    /* Expired notes are not found, so they can wait to be removed many at a time. */
    int64_t expiry_ms = noted_ms + depot->retention_ms + MIN(depot->retention_ms, SECOND_MS);
    return MIN(due_ms ?: INT64_MAX, noted_ms ? expiry_ms : INT64_MAX);
}
