/* sql.h: a SQLite connection whose statements are prepared once and whose failures stick.
 *
 * After a failure every call does nothing and finds nothing, so a transaction can be written as
 * straight-line code and checked once, with sql_check. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "base/slice.h"

enum { SQL_MOST_STATEMENTS = 160 };

struct sql {
    sqlite3 *connection;
    const char *path;
    bool is_untrusted;
    int code;
    struct error error;
    struct {
        const char *text;
        sqlite3_stmt *prepared;
    } statements[SQL_MOST_STATEMENTS];
};

/* Borrows path. Needs sql_close even if it fails. */
void sql_open(struct sql *sql, const char *path);
/* The same, only to read a file whose schema must not be able to run anything. */
void sql_open_untrusted(struct sql *sql, const char *path);
void sql_close(struct sql *sql);

/* Returns the first failure since the last check, and clears it. A full disk is -ENOSPC. */
int sql_check(struct sql *sql, struct error *err);

/* Notes the failure of a system call on the database's behalf. */
void sql_fail(struct sql *sql, int code);

/* Notes the failure of a call of SQLite's that was made directly. */
void sql_note_failure(struct sql *sql);

/* Names a file, which nobody is writing, so that SQLite leaves it alone. The caller frees it. */
char *sql_uri_for_reading(const char *path);

/* Any number of statements, prepared afresh. */
void sql_script(struct sql *sql, const char *text);

/* In these, text is static, and types has a letter for each parameter: i for an int64_t, s for a
 * string or NULL, t for a struct slice. */
void sql_run(struct sql *sql, const char *text, const char *types, ...);
/* The first column of the first row, or 0. */
int64_t sql_number(struct sql *sql, const char *text, const char *types, ...);
/* Borrows the parameters until the scope of the AUTO_ROWS ends. */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...);

/* Steps to the next row; false at the end. */
bool sql_next(struct sql *sql, sqlite3_stmt *rows);

/* A copy of a column, which the caller frees, or NULL. */
char *sql_text(sqlite3_stmt *rows, int column);

void sql_end_rows(sqlite3_stmt **rows);
#define AUTO_ROWS CLEANUP(sql_end_rows)
