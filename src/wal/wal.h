/* wal.h: commits to a SQLite file that has a write-ahead log, and what their failures mean.
 *
 * Each call returns a negative errno with err filled, naming path. -ENOSPC promises that nothing
 * was changed. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

/* Ends the open transaction, and returns 0 once it is on disk. After a failure the connection sees
 * none of it. Nor will any later one, unless the error says that it may have been stored. */
int wal_commit(sqlite3 *connection, const char *path, struct error *err);

void wal_roll_back(sqlite3 *connection);

/* For the call of SQLite's that has just failed. */
int wal_explain(sqlite3 *connection, const char *path, struct error *err);

/* For a system call that failed with code on the file's behalf. */
int wal_explain_code(int code, const char *path, struct error *err);
