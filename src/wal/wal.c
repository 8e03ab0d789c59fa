#include "wal/wal.h"

#include <string.h>

int wal_explain_code(int code, const char *path, struct error *err)
{
    if (code == -ENOSPC || code == -EDQUOT || code == -EFBIG)
        return error_say(err, -ENOSPC, "the disk that holds %s is full; nothing was changed", path);
    return error_say(err, code == -EMFILE || code == -ENFILE ? code : -EIO, "%s: %s", path,
                     strerror(-code));
}

/* cause is an errno, or 0. */
static int explain(sqlite3 *connection, int cause, const char *path, struct error *err)
{
    int code = sqlite3_errcode(connection);
    if (code == SQLITE_FULL)
        return wal_explain_code(-ENOSPC, path, err);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        return wal_explain_code(-cause, path, err);
    return error_say(err, -EIO, "%s: %s", path, sqlite3_errmsg(connection));
}

int wal_explain(sqlite3 *connection, const char *path, struct error *err)
{
    /* SQLite does not keep the errno of every failed write. */
    return explain(connection, sqlite3_system_errno(connection) ?: errno, path, err);
}

void wal_roll_back(sqlite3 *connection)
{
    /* This fails where SQLite has rolled back by itself, which is as good. */
    sqlite3_exec(connection, "ROLLBACK", NULL, NULL, NULL);
}

/* SQLite writes a commit to the log, syncs it, and only then indexes it. What fails after the write
 * leaves a whole commit that this connection ignores, but that recovery from a crash would find. */
static bool may_be_in_log(sqlite3 *connection)
{
    int code = sqlite3_errcode(connection);
    return code == SQLITE_NOMEM ||
           (code == SQLITE_IOERR && sqlite3_extended_errcode(connection) != SQLITE_IOERR_WRITE);
}

/* The next commit takes its place in the log, and breaks the chain of checksums to the rest of it.
 * This one writes a page and changes nothing. */
static bool overwrite_in_log(sqlite3 *connection)
{
    return sqlite3_exec(connection, "PRAGMA main.application_id = 0", NULL, NULL, NULL) ==
           SQLITE_OK;
}

int wal_commit(sqlite3 *connection, const char *path, struct error *err)
{
    errno = 0;
    if (sqlite3_exec(connection, "COMMIT", NULL, NULL, NULL) == SQLITE_OK)
        return 0;

    /* Here sqlite3_system_errno would give that of some earlier failure. */
    int cause = errno;
    bool in_doubt = may_be_in_log(connection);
    int r = explain(connection, cause, path, err);
    wal_roll_back(connection);
    if (!in_doubt || overwrite_in_log(connection))
        return r;
    return error_say(err, -EIO, "the change may or may not have been stored: %s: %s", path,
                     strerror(cause ?: EIO));
}
