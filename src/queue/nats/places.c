#include "queue/nats/places.h"

#include "queue/depot_rows.h"
#include "queue/tables.h"

/* A key with fewer than two columns is made up with zeros. */
#define PLACES DEPOT_REPLICA_TABLE
#define KEY_COLUMNS "key1, key2, kind INTEGER"
#define KEY "PRIMARY KEY (kind, key1, key2)"
#define WHERE_KEY " WHERE key1 = ?1 AND key2 = ?2 AND kind = ?3"

void places_create(struct sql *sql)
{
    sql_script(sql, "CREATE TABLE " PLACES " (" KEY_COLUMNS ", sequence INTEGER, offset INTEGER,"
                    "  size INTEGER, " KEY ") WITHOUT ROWID;"
                    "CREATE INDEX places_in_order ON " PLACES " (offset);"
                    "CREATE TEMP TABLE touched (" KEY_COLUMNS ", " KEY ") WITHOUT ROWID;");
}

/* No statement of the depot's changes a row's key. */
static void watch(struct sql *sql, size_t kind, const char *change, const char *row)
{
    const struct table *table = &tables[kind];
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(
        &text, "CREATE TEMP TRIGGER %s_%s AFTER %s ON main.%s BEGIN INSERT INTO touched VALUES (",
        table->name, change, change, table->name);
    for (int i = 0; i < TABLE_MOST_KEYS; i++) {
        if (i < table->key_count)
            buffer_printf(&text, "%s.%s, ", row, table->keys[i]);
        else
            buffer_printf(&text, "0, ");
    }
    buffer_printf(&text, "%zu) ON CONFLICT DO NOTHING; END", kind);
    sql_script(sql, buffer_string(&text));
}

void places_watch(struct sql *sql)
{
    for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
        watch(sql, kind, "INSERT", "new");
        watch(sql, kind, "UPDATE", "new");
        watch(sql, kind, "DELETE", "old");
    }
}

/* Runs a statement whose first three parameters are the entry's key. Gives its first value. */
static int64_t run_with_key(struct sql *sql, sqlite3_stmt *statement, const struct entry *entry)
{
    AUTO_ROWS sqlite3_stmt *rows = statement;
    if (sql->code < 0)
        return 0;
    sqlite3_bind_int(rows, 3, (int)entry->table);
    entry_bind(entry, rows, tables[entry->table].key_count);
    return sql_next(sql, rows) ? sqlite3_column_int64(rows, 0) : 0;
}

int64_t places_note(struct sql *sql, const struct entry *entry, struct place place)
{
    static const char find[] = "SELECT size FROM " PLACES WHERE_KEY;
    static const char forget[] = "DELETE FROM " PLACES WHERE_KEY;
    static const char put[] = "INSERT OR REPLACE INTO " PLACES " VALUES (?, ?, ?, ?, ?, ?)";
    const int64_t zero = 0, size = (int64_t)entry->size;

    int64_t old_size = run_with_key(sql, sql_query(sql, find, "ii", zero, zero), entry);
    if (entry->removes) {
        run_with_key(sql, sql_query(sql, forget, "ii", zero, zero), entry);
        return -old_size;
    }
    run_with_key(
        sql, sql_query(sql, put, "iiiiii", zero, zero, zero, place.sequence, place.offset, size),
        entry);
    return size - old_size;
}

bool places_find_oldest(struct sql *sql, struct place *ret)
{
    AUTO_ROWS sqlite3_stmt *row =
        sql_query(sql, "SELECT sequence, offset FROM " PLACES " ORDER BY offset LIMIT 1", "");
    if (!sql_next(sql, row))
        return false;
    *ret = (struct place){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    return true;
}

void places_touch_before(struct sql *sql, int64_t offset)
{
    sql_run(sql,
            "INSERT OR IGNORE INTO touched SELECT key1, key2, kind FROM " PLACES
            " INDEXED BY places_in_order WHERE offset < ?",
            "i", offset);
}

/* The row as it is now, or its removal. */
static void describe(struct sql *sql, sqlite3_stmt *key, struct buffer *out)
{
    unsigned kind = (unsigned)sqlite3_column_int(key, TABLE_MOST_KEYS);
    const struct table *table = &tables[kind];
    AUTO_ROWS sqlite3_stmt *row = sql_query(sql, table->find, "");
    for (int i = 0; sql->code == 0 && i < table->key_count; i++)
        if (sqlite3_bind_value(row, i + 1, sqlite3_column_value(key, i)))
            sql_note_failure(sql);

    if (sql_next(sql, row))
        entry_write(kind, false, row, (int)strlen(table->types), out);
    else
        entry_write(kind, true, key, table->key_count, out);
}

static int take_each(struct sql *sql, places_take_fn *take, void *arg, struct error *err)
{
    AUTO_BUFFER struct buffer entry = {0};
    AUTO_ROWS sqlite3_stmt *keys = sql_query(sql, "SELECT * FROM touched", "");
    int r = 0;
    while (r == 0 && sql_next(sql, keys)) {
        entry.length = 0;
        describe(sql, keys, &entry);
        r = take(buffer_slice(&entry), arg, err);
    }
    return r;
}

int places_drain(struct sql *sql, places_take_fn *take, void *arg, struct error *err)
{
    int r = take_each(sql, take, arg, err);
    sql_run(sql, "DELETE FROM touched", "");
    return r;
}
