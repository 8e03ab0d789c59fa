#include "store/database.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "store/driver.h"
#include "wal/wal.h"

enum { SCHEMA_VERSION = 1, BUSY_TIMEOUT_MS = 5000, JOURNAL_BYTES = 8 * MIB, RECENT_CHANGES = 64 };

static const char connection_settings[] = "PRAGMA journal_mode = WAL;"
                                          "PRAGMA synchronous = FULL;"
                                          "PRAGMA journal_size_limit = 8388608;"
                                          "PRAGMA cache_size = -1024;"
                                          "PRAGMA temp_store = MEMORY;";

/* history.written is the running total of bytes, so the size of any stretch is a subtraction. */
static const char schema[] =
    "BEGIN;"
    "CREATE TABLE entries (key TEXT PRIMARY KEY, revision INTEGER NOT NULL, value BLOB NOT NULL);"
    "CREATE TABLE history (revision INTEGER PRIMARY KEY, written INTEGER NOT NULL,"
    "                      key TEXT NOT NULL, value BLOB, previous BLOB);"
    "PRAGMA user_version = 1;"
    "COMMIT;";

/* Programs that know of no leases ignore this table, so it needs no version of its own. */
static const char lease_schema[] =
    "CREATE TABLE IF NOT EXISTS leases (key TEXT PRIMARY KEY, revision INTEGER NOT NULL,"
    "                                   ttl_ms INTEGER NOT NULL, due_ms INTEGER NOT NULL)";

enum statement {
    NEWEST,
    OLDEST,
    READ,
    LATEST_IN,
    CHANGES,
    PUT,
    REMOVE,
    RECORD,
    COMPACT,
    STATEMENTS
};

/* Where a statement takes keys, they are ?1 to ?2, both included. */
static const char *const statement_texts[STATEMENTS] = {
    [NEWEST] = "SELECT revision, written FROM history ORDER BY revision DESC LIMIT 1",
    [OLDEST] = "SELECT min(revision) FROM history",
    [READ] = "SELECT key, revision, value, NULL FROM entries WHERE key BETWEEN ?1 AND ?2 "
             "ORDER BY key",
    [LATEST_IN] = "SELECT max(revision) FROM entries WHERE key BETWEEN ?1 AND ?2",
    [CHANGES] = "SELECT key, revision, value, previous FROM history "
                "WHERE revision > ?3 AND key BETWEEN ?1 AND ?2 ORDER BY revision",
    [PUT] = "INSERT INTO entries VALUES (?1, ?2, ?3) "
            "ON CONFLICT (key) DO UPDATE SET revision = ?2, value = ?3",
    [REMOVE] = "DELETE FROM entries WHERE key BETWEEN ?1 AND ?2",
    [RECORD] = "INSERT INTO history VALUES (?1, ?2, ?3, ?4, ?5)",
    [COMPACT] = "DELETE FROM history WHERE revision < (SELECT revision FROM history "
                "WHERE revision > ?1 AND written >= ?2 ORDER BY revision LIMIT 1)",
};

struct position {
    int64_t revision, written;
};

struct database {
    sqlite3 *connection;
    sqlite3_stmt *statements[STATEMENTS];
    char *path;
    int64_t history_changes, history_bytes;
    struct position committed;
    struct position pending; /* with the open transaction's changes */
    bool has_leases;
};

static void reset_statement(sqlite3_stmt **statement)
{
    sqlite3_reset(*statement);
    sqlite3_clear_bindings(*statement);
}
#define AUTO_RESET CLEANUP(reset_statement)

static void finalize_statement(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}
#define AUTO_FINALIZE CLEANUP(finalize_statement)

static int report(struct database *database, struct error *err)
{
    return wal_explain(database->connection, database->path, err);
}

static int execute(struct database *database, const char *sql, struct error *err)
{
    bool done = sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK;
    return done ? 0 : report(database, err);
}

/* For what is too rare to keep prepared. */
static int prepare(struct database *database, const char *sql, sqlite3_stmt **ret,
                   struct error *err)
{
    return sqlite3_prepare_v2(database->connection, sql, -1, ret, NULL) ? report(database, err) : 0;
}

/* Returns 1 for a row, 0 at the end, or a negative errno. */
static int step(struct database *database, sqlite3_stmt *statement, struct error *err)
{
    int code = sqlite3_step(statement);
    return code == SQLITE_ROW || code == SQLITE_DONE ? code == SQLITE_ROW : report(database, err);
}

static sqlite3_stmt *bind_keys(struct database *database, enum statement which,
                               const struct store_range *range)
{
    sqlite3_stmt *statement = database->statements[which];
    bool skips = range->from && strcmp(range->from, range->key) > 0;
    /* DEL sorts after every character of a key. */
    char *last = xasprintf("%s%s", range->key, range->prefix ? "\x7f" : "");
    sqlite3_bind_text(statement, 1, skips ? range->from : range->key, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, last, -1, free);
    return statement;
}

static void bind_bytes(sqlite3_stmt *statement, int index, struct slice bytes)
{
    sqlite3_bind_blob64(statement, index, bytes.data, bytes.length, SQLITE_STATIC);
}

static struct slice column_bytes(sqlite3_stmt *statement, int index)
{
    if (sqlite3_column_type(statement, index) == SQLITE_NULL)
        return (struct slice){0};
    const char *data = sqlite3_column_blob(statement, index);
    return (struct slice){data ? data : "", (size_t)sqlite3_column_bytes(statement, index)};
}

static struct store_entry column_entry(sqlite3_stmt *statement)
{
    return (struct store_entry){
        .key = (char *)sqlite3_column_text(statement, 0),
        .revision = sqlite3_column_int64(statement, 1),
        .value = column_bytes(statement, 2),
        .previous = column_bytes(statement, 3),
    };
}

/* Opening */

static int read_schema_version(struct database *database, int *ret, struct error *err)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database->connection, "PRAGMA user_version", -1, &statement, NULL))
        return report(database, err);
    int r = step(database, statement, err);
    *ret = sqlite3_column_int(statement, 0);
    sqlite3_finalize(statement);
    return r;
}

static int prepare_schema(struct database *database, struct error *err)
{
    int version = 0;
    int r = read_schema_version(database, &version, err);
    if (r < 0)
        return r;
    if (version > SCHEMA_VERSION)
        return error_say(err, -EPROTO,
                         "%s was written by a newer Kaon: its schema is version %d, and this "
                         "program knows up to %d",
                         database->path, version, SCHEMA_VERSION);

    r = execute(database, connection_settings, err);
    if (r == 0 && version == 0)
        r = execute(database, schema, err);
    for (size_t i = 0; r == 0 && i < STATEMENTS; i++)
        if (sqlite3_prepare_v2(database->connection, statement_texts[i], -1,
                               &database->statements[i], NULL))
            r = report(database, err);
    return r;
}

static int read_position(struct database *database, struct error *err)
{
    AUTO_RESET sqlite3_stmt *newest = database->statements[NEWEST];
    int r = step(database, newest, err);
    if (r > 0)
        database->committed =
            (struct position){sqlite3_column_int64(newest, 0), sqlite3_column_int64(newest, 1)};
    return MIN(r, 0);
}

/* Nobody could renew while the store was closed, so each lease begins its time again. */
static int resume_leases(struct database *database, struct error *err)
{
    database->has_leases = sqlite3_table_column_metadata(database->connection, NULL, "leases", NULL,
                                                         NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
    if (!database->has_leases)
        return 0;
    AUTO_FREE char *sql = xasprintf("UPDATE leases SET due_ms = ttl_ms + %" PRId64, clock_now_ms());
    return execute(database, sql, err);
}

/* SQLite empties the journal at half this size, so on a full disk there is room to delete. Not
 * every file system can promise it. Unlike the main file, this one holds none of SQLite's locks. */
static void hold_journal_space(const struct database *database)
{
    const char *path = sqlite3_filename_wal(sqlite3_db_filename(database->connection, "main"));
    AUTO_CLOSE int journal = open(path, O_WRONLY | O_CLOEXEC);
    if (journal >= 0)
        fallocate(journal, FALLOC_FL_KEEP_SIZE, 0, JOURNAL_BYTES);
}

static int connect_to_file(struct database *database, struct error *err)
{
    /* SQLite would make the file readable by everyone. Its side files take this one's mode. */
    int fd = open(database->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(err, -errno, "open %s", database->path);
    close(fd);

    if (sqlite3_open_v2(database->path, &database->connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return report(database, err);
    sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
    int r = prepare_schema(database, err);
    if (r < 0)
        return r;
    hold_journal_space(database);
    r = resume_leases(database, err);
    return r < 0 ? r : read_position(database, err);
}

int database_open(const char *path, const struct store_options *options, struct database **ret,
                  struct error *err)
{
    struct database *database = xmalloc(sizeof *database);
    *database = (struct database){
        .path = xstrdup(path),
        .history_changes = options->history_changes,
        .history_bytes = options->history_bytes,
    };
    int r = connect_to_file(database, err);
    if (r < 0) {
        database_close(database);
        return r;
    }
    *ret = database;
    return 0;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    for (size_t i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(database->statements[i]);
    sqlite3_close(database->connection);
    free(database->path);
    free(database);
}

/* Reading */

static int fill_page(struct database *database, sqlite3_stmt *rows, size_t limit,
                     struct store_page *page, struct error *err)
{
    page->revision = database->committed.revision;
    for (size_t bytes = 0;;) {
        int r = step(database, rows, err);
        page->more = r > 0;
        if (r <= 0 || (limit && (page->count == limit || bytes >= STORE_PAGE_BYTES)))
            return MIN(r, 0);

        struct store_entry entry = column_entry(rows);
        store_page_append(page, &entry);
        bytes += entry.value.length + entry.previous.length;
    }
}

int database_read(struct database *database, const struct store_range *range,
                  struct store_page *page, struct error *err)
{
    AUTO_RESET sqlite3_stmt *rows = bind_keys(database, READ, range);
    return fill_page(database, rows, range->limit, page, err);
}

static int check_history_reaches(struct database *database, int64_t after, struct error *err)
{
    if (after > database->committed.revision)
        return error_say(err, -ERANGE, "version %" PRId64 " is newer than any in this store",
                         after);

    AUTO_RESET sqlite3_stmt *oldest = database->statements[OLDEST];
    int r = step(database, oldest, err);
    if (r > 0 && after < sqlite3_column_int64(oldest, 0) - 1)
        return error_say(err, -ERANGE, "the changes since version %" PRId64 " are no longer kept",
                         after);
    return MIN(r, 0);
}

int database_changes(struct database *database, const struct store_watch *watch,
                     struct store_page *page, struct error *err)
{
    int r = check_history_reaches(database, watch->after, err);
    if (r < 0)
        return r;

    struct store_range range = {.key = watch->prefix, .prefix = true};
    AUTO_RESET sqlite3_stmt *rows = bind_keys(database, CHANGES, &range);
    sqlite3_bind_int64(rows, 3, watch->after);
    r = fill_page(database, rows, STORE_CHANGES_IN_A_PAGE, page, err);
    if (page->more)
        page->revision = page->entries[page->count - 1].revision;
    return r;
}

/* Writing */

int database_begin(struct database *database, struct error *err)
{
    database->pending = database->committed;
    return execute(database, "BEGIN IMMEDIATE", err);
}

/* Whether a short stretch of history shows it, which spares a look at every key of the prefix. */
static bool is_plainly_untouched(struct database *database, const struct store_guard *guard)
{
    struct error ignored;
    if (database->pending.revision - guard->revision > RECENT_CHANGES ||
        check_history_reaches(database, guard->revision, &ignored) < 0)
        return false;

    struct store_range range = {.key = guard->key, .prefix = true};
    AUTO_RESET sqlite3_stmt *changes = bind_keys(database, CHANGES, &range);
    sqlite3_bind_int64(changes, 3, guard->revision);
    return step(database, changes, &ignored) == 0;
}

static int check_guard(struct database *database, const struct store_guard *guard,
                       struct error *err)
{
    if (guard->prefix && is_plainly_untouched(database, guard))
        return 0;

    struct store_range range = {.key = guard->key, .prefix = guard->prefix};
    AUTO_RESET sqlite3_stmt *latest = bind_keys(database, LATEST_IN, &range);
    int r = step(database, latest, err);
    if (r < 0)
        return r;

    int64_t revision = sqlite3_column_int64(latest, 0);
    bool holds = guard->prefix ? revision <= guard->revision : revision == guard->revision;
    return holds ? 0 : error_say(err, -ESTALE, "%s has changed", guard->key);
}

/* Gives a change the next revision. */
static int record(struct database *database, const char *key, struct slice value,
                  struct slice previous, struct error *err)
{
    database->pending.revision++;
    database->pending.written += (int64_t)(strlen(key) + value.length + previous.length);

    AUTO_RESET sqlite3_stmt *insert = database->statements[RECORD];
    sqlite3_bind_int64(insert, 1, database->pending.revision);
    sqlite3_bind_int64(insert, 2, database->pending.written);
    sqlite3_bind_text(insert, 3, key, -1, SQLITE_STATIC);
    bind_bytes(insert, 4, value);
    bind_bytes(insert, 5, previous);
    return step(database, insert, err);
}

static int record_put(struct database *database, const char *key, struct slice value,
                      struct error *err)
{
    AUTO_RESET sqlite3_stmt *row = bind_keys(database, READ, &(struct store_range){.key = key});
    int r = step(database, row, err);
    if (r < 0)
        return r;
    return record(database, key, value, r ? column_entry(row).value : (struct slice){0}, err);
}

static int put(struct database *database, const char *key, struct slice value, struct error *err)
{
    if (!value.data)
        value = SLICE("");
    int r = record_put(database, key, value, err);
    if (r < 0)
        return r;

    AUTO_RESET sqlite3_stmt *upsert = database->statements[PUT];
    sqlite3_bind_text(upsert, 1, key, -1, SQLITE_STATIC);
    sqlite3_bind_int64(upsert, 2, database->pending.revision);
    bind_bytes(upsert, 3, value);
    return step(database, upsert, err);
}

static int remove_range(struct database *database, const struct store_range *range,
                        struct error *err)
{
    AUTO_RESET sqlite3_stmt *rows = bind_keys(database, READ, range);
    int r;
    while ((r = step(database, rows, err)) > 0) {
        struct store_entry entry = column_entry(rows);
        r = record(database, entry.key, (struct slice){0}, entry.value, err);
        if (r < 0)
            break;
    }
    if (r < 0)
        return r;

    AUTO_RESET sqlite3_stmt *removal = bind_keys(database, REMOVE, range);
    return step(database, removal, err);
}

int database_apply(struct database *database, const struct store_commit *commit,
                   int64_t *ret_revision, struct error *err)
{
    int r = 0;
    for (size_t i = 0; r == 0 && i < commit->guard_count; i++)
        r = check_guard(database, &commit->guards[i], err);

    for (size_t i = 0; r == 0 && i < commit->change_count; i++) {
        const struct store_change *change = &commit->changes[i];
        struct store_range range = {change->key, change->action == STORE_DELETE_PREFIX};
        r = change->action == STORE_PUT ? put(database, change->key, change->value, err)
                                        : remove_range(database, &range, err);
    }
    if (r == 0)
        *ret_revision = database->pending.revision;
    return r;
}

static int compact(struct database *database, struct error *err)
{
    AUTO_RESET sqlite3_stmt *removal = database->statements[COMPACT];
    sqlite3_bind_int64(removal, 1, database->pending.revision - database->history_changes);
    sqlite3_bind_int64(removal, 2, database->pending.written - database->history_bytes);
    return step(database, removal, err);
}

int database_end(struct database *database, struct error *err)
{
    int r = compact(database, err);
    if (r == 0)
        r = wal_commit(database->connection, database->path, err);
    if (r == 0)
        database->committed = database->pending;
    return r;
}

void database_abandon(struct database *database)
{
    wal_roll_back(database->connection);
}

/* Leases */

bool database_has_leases(const struct database *database)
{
    return database->has_leases;
}

static int set_deadline(struct database *database, const struct store_entry *entry, int64_t ttl_ms,
                        struct error *err)
{
    AUTO_FINALIZE sqlite3_stmt *upsert = NULL;
    int r = execute(database, lease_schema, err);
    if (r == 0)
        r = prepare(database, "REPLACE INTO leases VALUES (?1, ?2, ?3, ?3 + ?4)", &upsert, err);
    if (r < 0)
        return r;

    sqlite3_bind_text(upsert, 1, entry->key, -1, SQLITE_STATIC);
    sqlite3_bind_int64(upsert, 2, entry->revision);
    sqlite3_bind_int64(upsert, 3, ttl_ms);
    sqlite3_bind_int64(upsert, 4, clock_now_ms());
    return step(database, upsert, err);
}

int database_lease(struct database *database, const struct store_lease *lease,
                   struct store_page *page, struct error *err)
{
    struct store_range range = {.key = lease->key};
    int r = database_read(database, &range, page, err);
    if (r < 0)
        return r;

    if (page->count && !slice_equal(page->entries[0].value, lease->holder)) {
        r = error_say(err, -EBUSY, "%s has another holder", lease->key);
    } else if (lease->ttl_ms == 0) {
        store_page_release(page);
        r = remove_range(database, &range, err);
    } else {
        if (page->count == 0)
            r = put(database, lease->key, lease->holder, err);
        if (r == 0 && page->count == 0)
            r = database_read(database, &range, page, err);
        if (r == 0 && page->count)
            r = set_deadline(database, &page->entries[0], lease->ttl_ms, err);
    }
    page->revision = database->pending.revision;
    return r;
}

/* A row whose key has since been changed or deleted is no longer a lease. */
static int remove_leases_due(struct database *database, int64_t now_ms, struct error *err)
{
    AUTO_FINALIZE sqlite3_stmt *due = NULL;
    int r = prepare(database,
                    "DELETE FROM leases WHERE due_ms < ?1 RETURNING key, "
                    "revision = (SELECT revision FROM entries WHERE entries.key = leases.key)",
                    &due, err);
    if (r < 0)
        return r;

    sqlite3_bind_int64(due, 1, now_ms);
    while (r == 0 && (r = step(database, due, err)) > 0) {
        struct store_range range = {.key = (const char *)sqlite3_column_text(due, 0)};
        r = sqlite3_column_int(due, 1) ? remove_range(database, &range, err) : 0;
    }
    return r;
}

int database_expire(struct database *database, int64_t *ret_next_ms, struct error *err)
{
    int64_t now_ms = clock_now_ms();
    AUTO_FINALIZE sqlite3_stmt *next = NULL;
    int r = execute(database, lease_schema, err);
    if (r == 0)
        r = remove_leases_due(database, now_ms, err);
    if (r == 0)
        r = prepare(database, "SELECT due_ms FROM leases ORDER BY due_ms LIMIT 1", &next, err);
    if (r == 0)
        r = step(database, next, err);
    if (r >= 0)
        *ret_next_ms = r ? sqlite3_column_int64(next, 0) - now_ms + 1 : -1;
    return MIN(r, 0);
}
