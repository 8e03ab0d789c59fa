/* Copying the depot while it is in use. SQLite carries each commit that comes between two steps
 * over to the pages that it has copied already. */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "queue/depot_rows.h"

enum { STEP_PAGES = 512 };

struct depot_export {
    struct depot *depot;
    char *path, *draft_path;
    int draft;
    struct sql sql;
    sqlite3_backup *backup;
};

struct depot_export *depot_export_new(struct depot *depot, const char *path)
{
    struct depot_export *export = xcalloc(1, sizeof *export);
    export->depot = depot;
    export->path = xstrdup(path);
    export->draft_path = xasprintf("%s.XXXXXX", path);
    export->draft = -1;
    return export;
}

void depot_export_free(struct depot_export *export)
{
    sqlite3_backup_finish(export->backup);
    sql_close(&export->sql);
    if (export->draft >= 0)
        unlink(export->draft_path);
    close_fd(&export->draft);
    free(export->draft_path);
    free(export->path);
    free(export);
}

static int start(struct depot_export *export, struct error *err)
{
    export->draft = mkostemp(export->draft_path, O_CLOEXEC);
    if (export->draft < 0)
        return error_set(err, -errno, "create %s", export->path);

    struct sql *sql = &export->sql;
    sql_open(sql, export->draft_path);
    sql_script(sql, "PRAGMA locking_mode = EXCLUSIVE;"
                    "PRAGMA journal_mode = OFF;"
                    "PRAGMA synchronous = OFF;");
    int r = sql_check(sql, err);
    if (r < 0)
        return r;
    export->backup =
        sqlite3_backup_init(sql->connection, "main", export->depot->sql.connection, "main");
    if (!export->backup)
        return error_say(err, -EIO, "%s: %s", export->path, sqlite3_errmsg(sql->connection));
    return 0;
}

static int finish(struct depot_export *export, struct error *err)
{
    struct sql *sql = &export->sql;
    if (sqlite3_backup_finish(take_ptr(&export->backup)))
        sql_note_failure(sql);
    /* It has our journal mode now, in which it would not be a single file. */
    sql_script(sql, "PRAGMA journal_mode = OFF;"
                    "PRAGMA secure_delete = OFF;"
                    "DROP TABLE IF EXISTS " DEPOT_REPLICA_TABLE);
    int r = sql_check(sql, err);
    sql_close(sql);
    if (r < 0)
        return r;
    if (fsync(export->draft) < 0 || rename(export->draft_path, export->path) < 0)
        return error_set(err, -errno, "write %s", export->path);
    close_fd(&export->draft);
    return 0;
}

int depot_export_step(struct depot_export *export, struct error *err)
{
    int r = export->backup ? 0 : start(export, err);
    if (r < 0)
        return r;
    int code = sqlite3_backup_step(export->backup, STEP_PAGES);
    /* sqlite3_backup_finish does not count these as failures, though it discards the copy. */
    if (code == SQLITE_BUSY || code == SQLITE_LOCKED)
        return error_say(err, -EBUSY, "copy %s: %s", export->depot->path, sqlite3_errstr(code));
    if (code != SQLITE_OK)
        return finish(export, err);

    /* Waits for the last step's pages and sends off these, so that the final fsync is short. */
    if (sync_file_range(export->draft, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) &&
        (errno == EIO || errno == ENOSPC))
        return error_set(err, -errno, "write %s", export->path);
    return -EAGAIN;
}
