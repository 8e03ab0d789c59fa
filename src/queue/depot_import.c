/* Filling an empty depot from a file that anyone may have written. The file is vetted over a
 * connection of its own, and whatever can be counted afresh is not taken from it. */
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "queue/depot_rows.h"
#include "queue/tables.h"

/* So that ids stay exact in JSON, and no sum overflows. */
#define LARGEST "(1 << 50)"
#define BYTES(column) "length(CAST(" column " AS BLOB))"
#define ITEMS "(SELECT id, body, size FROM events UNION ALL SELECT id, body, size FROM letters)"
#define OUTSIDE_IDS " NOT BETWEEN 1 AND (SELECT newest_id FROM totals)"

/* Each query finds a row only in a damaged file. */
static const struct {
    const char *fault, *query;
} checks[] = {
    {"its totals are wrong",
     "SELECT count(*) != 1 OR max(newest_id) NOT BETWEEN 0 AND " LARGEST " FROM totals"},
    {"an id is out of range", "SELECT 1 FROM " ITEMS " WHERE id" OUTSIDE_IDS
                              " UNION ALL SELECT 1 FROM bodies WHERE id" OUTSIDE_IDS},
    {"an event lacks its body",
     "SELECT 1 FROM " ITEMS " AS item LEFT JOIN bodies ON bodies.id = item.body "
     "WHERE size IS NOT " BYTES("label") " + " BYTES("text")},
    {"a body lacks its event", "SELECT 1 FROM bodies WHERE id NOT IN (SELECT body FROM " ITEMS ")"},
    {"a result is both pending and finished",
     "SELECT 1 FROM events JOIN notes ON notes.name = events.result"},
    {"a time or a size is out of range",
     "SELECT 1 FROM events WHERE due NOT BETWEEN 0 AND " LARGEST
     " UNION ALL SELECT 1 FROM (SELECT time, cost FROM letters UNION ALL SELECT time, cost FROM "
     "notes) WHERE time NOT BETWEEN 1 AND " LARGEST " OR cost NOT BETWEEN 1 AND 1 << 31"},
    {"a history is out of order",
     "SELECT 1 FROM logs WHERE length NOT BETWEEN 0 AND " LARGEST
     " UNION ALL SELECT 1 FROM marks WHERE number NOT BETWEEN 1 AND " LARGEST
     " UNION ALL SELECT 1 FROM records LEFT JOIN logs ON name = log "
     "WHERE number NOT BETWEEN 1 AND ifnull(length, 0)"},
};

/* Vetting */

/* Every table, index, view and trigger, in one text. */
static char *describe_schema(struct sql *sql)
{
    AUTO_ROWS sqlite3_stmt *row =
        sql_query(sql,
                  "SELECT group_concat(line, ';') FROM (SELECT name || ' ' || ifnull(sql, '') AS "
                  "line FROM main.sqlite_master WHERE tbl_name != ? ORDER BY name)",
                  "s", sql->is_untrusted ? "" : DEPOT_REPLICA_TABLE);
    return sql_next(sql, row) ? sql_text(row, 0) : NULL;
}

static bool has_right_types(struct sql *file, const struct table *table)
{
    AUTO_ROWS sqlite3_stmt *rows = sql_query(file, table->all, "");
    while (sql_next(file, rows))
        for (int i = 0; table->types[i]; i++) {
            int type = sqlite3_column_type(rows, i);
            bool is_absent = table->types[i] == 'n' && type == SQLITE_NULL;
            if (type != (table->types[i] == 'i' ? SQLITE_INTEGER : SQLITE_TEXT) && !is_absent)
                return false;
        }
    return true;
}

/* NULL if there is none. */
static const char *find_fault(struct depot *depot, struct sql *file)
{
    if (sql_number(file, "PRAGMA user_version", "") > DEPOT_SCHEMA_VERSION)
        return "it was written by a newer Kaon";
    AUTO_FREE char *ours = describe_schema(&depot->sql);
    AUTO_FREE char *theirs = describe_schema(file);
    if (!text_equal(ours, theirs))
        return "its tables are not those of a queue";
    if (!sql_number(file, "SELECT integrity_check = 'ok' FROM pragma_integrity_check", ""))
        return "it is damaged";

    for (size_t i = 0; i < TABLE_COUNT; i++)
        if (!has_right_types(file, &tables[i]))
            return "a value has the wrong type";
    for (size_t i = 0; i < ARRAY_LEN(checks); i++)
        if (sql_number(file, checks[i].query, ""))
            return checks[i].fault;
    return NULL;
}

static int vet(struct depot *depot, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return error_set(err, -errno, "open %s", path);
    if (!S_ISREG(status.st_mode))
        return error_say(err, -EINVAL, "cannot import %s: it is not a file", path);

    AUTO_FREE char *journal = xasprintf("%s-wal", path);
    if (stat(journal, &status) == 0 && status.st_size > 0)
        return error_say(err, -EINVAL, "cannot import %s: a part of it is still in %s", path,
                         journal);

    CLEANUP(sql_close) struct sql file = {0};
    sql_open_untrusted(&file, path);
    const char *fault = find_fault(depot, &file);
    if (sql_check(&file, err) < 0)
        return error_wrap(err, -EINVAL, "cannot import the queue");
    return fault ? error_say(err, -EINVAL, "cannot import %s: %s", path, fault) : 0;
}

/* Copying */

static bool is_empty(struct depot *depot)
{
    return depot->committed.bytes == 0 && !sql_number(&depot->sql, "SELECT 1 FROM logs", "");
}

static void copy_rows(struct depot *depot)
{
    struct sql *sql = &depot->sql;
    /* A reader may be past any id that we have given out, so the file's come after those. */
    int64_t shift = depot->totals.newest_id;
    sql_run(sql, "INSERT INTO main.bodies SELECT id + ?1, label, text FROM file.bodies", "i",
            shift);
    sql_run(sql,
            "INSERT INTO main.events SELECT id + ?1, due, body + ?1, size, begun, mailbox, "
            "function, result FROM file.events",
            "i", shift);
    sql_run(sql,
            "INSERT INTO main.letters SELECT id + ?1, time, body + ?1, size, cost, namespace, "
            "trigger, function, mailbox, target, result, summary, outcome FROM file.letters",
            "i", shift);
    sql_script(sql, "INSERT INTO main.notes SELECT NULL, time, cost, name, text FROM file.notes "
                    "  ORDER BY id;"
                    "INSERT INTO main.logs SELECT * FROM file.logs;"
                    "INSERT INTO main.records SELECT * FROM file.records;"
                    "INSERT INTO main.marks SELECT * FROM file.marks;"
                    "INSERT INTO main.shares SELECT body, count(*) - 1 FROM " ITEMS
                    "  GROUP BY body HAVING count(*) > 1;");
    depot->totals.newest_id += sql_number(sql, "SELECT newest_id FROM file.totals", "");
}

static void count_rows(struct depot *depot)
{
    struct sql *sql = &depot->sql;
    depot->totals.bytes =
        sql_number(sql,
                   "SELECT (SELECT total(size) FROM (SELECT DISTINCT body, size FROM " ITEMS ")) + "
                   "(SELECT count(*) * ? FROM events) + (SELECT total(cost) FROM letters) + "
                   "(SELECT total(cost) FROM notes)",
                   "i", (int64_t)DEPOT_ROW_BYTES);

    AUTO_ROWS sqlite3_stmt *rows = sql_query(
        sql, "SELECT mailbox, sum(due = 0), sum(due > 0) FROM events GROUP BY mailbox", "");
    while (sql_next(sql, rows)) {
        AUTO_FREE char *mailbox = sql_text(rows, 0);
        struct queue_change *change = depot_mailbox(depot, mailbox);
        change->due = sqlite3_column_int64(rows, 1);
        change->delayed = sqlite3_column_int64(rows, 2);
        change->gained = change->due > 0;
    }
}

int depot_attach(struct depot *depot, const char *path, struct error *err)
{
    if (!is_empty(depot))
        return error_say(err, -EEXIST,
                         "the queue is not empty: it has events, dead letters, results, keys or "
                         "histories");
    int r = vet(depot, path, err);
    if (r < 0)
        return r;
    AUTO_FREE char *uri = sql_uri_for_reading(path);
    sql_run(&depot->sql, "ATTACH ? AS file", "s", uri);
    return sql_check(&depot->sql, err);
}

void depot_import(struct depot *depot)
{
    depot->has_grown = true;
    copy_rows(depot);
    count_rows(depot);
}

void depot_detach(struct depot *depot)
{
    sqlite3_exec(depot->sql.connection, "DETACH file", NULL, NULL, NULL);
}
