#include "queue/sql.h"

#include <ctype.h>

#include "base/buffer.h"
#include "wal/wal.h"

/* Long enough for a killed predecessor's locks to go. */
enum { BUSY_TIMEOUT_MS = 5000 };

void sql_fail(struct sql *sql, int code)
{
    if (sql->code == 0)
        sql->code = wal_explain_code(code, sql->path, &sql->error);
}

void sql_note_failure(struct sql *sql)
{
    sql->code = wal_explain(sql->connection, sql->path, &sql->error);
}

char *sql_uri_for_reading(const char *path)
{
    struct buffer uri = {0};
    buffer_printf(&uri, "file:");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        buffer_printf(&uri, isalnum(*at) ? "%c" : "%%%02x", *at);
    buffer_printf(&uri, "?mode=ro&immutable=1");
    return buffer_take(&uri);
}

static void open_as(struct sql *sql, const char *name)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
    if (sqlite3_open_v2(name, &sql->connection, flags, NULL))
        sql_note_failure(sql);
    else
        sqlite3_busy_timeout(sql->connection, BUSY_TIMEOUT_MS);
}

void sql_open(struct sql *sql, const char *path)
{
    sql->path = path;
    open_as(sql, path);
}

void sql_open_untrusted(struct sql *sql, const char *path)
{
    AUTO_FREE char *uri = sql_uri_for_reading(path);
    sql->path = path;
    sql->is_untrusted = true;
    open_as(sql, uri);
    sql_script(sql, "PRAGMA trusted_schema = OFF;"
                    "PRAGMA cell_size_check = ON;"
                    "PRAGMA temp_store = MEMORY;");
}

void sql_close(struct sql *sql)
{
    for (size_t i = 0; i < SQL_MOST_STATEMENTS; i++)
        sqlite3_finalize(sql->statements[i].prepared);
    sqlite3_close(sql->connection);
    *sql = (struct sql){0};
}

int sql_check(struct sql *sql, struct error *err)
{
    int code = sql->code;
    if (code < 0)
        *err = sql->error;
    sql->code = 0;
    return code;
}

void sql_script(struct sql *sql, const char *text)
{
    if (sql->code == 0 && sqlite3_exec(sql->connection, text, NULL, NULL, NULL))
        sql_note_failure(sql);
}

/* A statement is known by the address of its text. */
static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
    size_t i = 0;
    while (sql->statements[i].text && sql->statements[i].text != text)
        if (++i == SQL_MOST_STATEMENTS)
            abort();

    if (!sql->statements[i].text &&
        sqlite3_prepare_v3(sql->connection, text, -1, SQLITE_PREPARE_PERSISTENT,
                           &sql->statements[i].prepared, NULL)) {
        sql_note_failure(sql);
        return NULL;
    }
    sql->statements[i].text = text;
    return sql->statements[i].prepared;
}

static int bind_next(sqlite3_stmt *statement, int index, char type, va_list *values)
{
    if (type == 'i')
        return sqlite3_bind_int64(statement, index, va_arg(*values, int64_t));
    if (type == 's')
        return sqlite3_bind_text(statement, index, va_arg(*values, char *), -1, SQLITE_STATIC);
    struct slice text = va_arg(*values, struct slice);
    return sqlite3_bind_text64(statement, index, text.data ?: "", text.length, SQLITE_STATIC,
                               SQLITE_UTF8);
}

static sqlite3_stmt *start(struct sql *sql, const char *text, const char *types, va_list *values)
{
    sqlite3_stmt *statement = sql->code == 0 ? prepare(sql, text) : NULL;
    for (int i = 0; sql->code == 0 && types[i]; i++)
        if (bind_next(statement, i + 1, types[i], values))
            sql_note_failure(sql);
    return statement;
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    sqlite3_stmt *rows = start(sql, text, types, &values);
    va_end(values);
    return rows;
}

void sql_run(struct sql *sql, const char *text, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    AUTO_ROWS sqlite3_stmt *rows = start(sql, text, types, &values);
    va_end(values);
    sql_next(sql, rows);
}

int64_t sql_number(struct sql *sql, const char *text, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    AUTO_ROWS sqlite3_stmt *rows = start(sql, text, types, &values);
    va_end(values);
    return sql_next(sql, rows) ? sqlite3_column_int64(rows, 0) : 0;
}

bool sql_next(struct sql *sql, sqlite3_stmt *rows)
{
    if (sql->code < 0)
        return false;
    int code = sqlite3_step(rows);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        sql_note_failure(sql);
    return code == SQLITE_ROW;
}

char *sql_text(sqlite3_stmt *rows, int column)
{
    const char *text = (const char *)sqlite3_column_text(rows, column);
    return text ? xstrdup(text) : NULL;
}

void sql_end_rows(sqlite3_stmt **rows)
{
    sqlite3_reset(*rows);
}
