#include "unit.h"

#include <fcntl.h>
#include <limits.h>

#include "base/fs.h"
#include "failing_disk.h"
#include "wal/wal.h"

struct rig {
    char *folder;
    sqlite3 *connection;
    struct error error;
};

static void run(sqlite3 *connection, const char *sql)
{
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
}

static sqlite3 *open_file(const struct rig *rig, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", rig->folder, name);
    sqlite3 *connection;
    assert_int_equal(sqlite3_open(path, &connection), SQLITE_OK);
    return connection;
}

static int set_up(void **fixture)
{
    struct rig *rig = *fixture = xcalloc(1, sizeof *rig);
    rig->folder = xasprintf("%s/kaon-wal-XXXXXX", fs_temporary_folder());
    assert_non_null(mkdtemp(rig->folder));
    rig->connection = open_file(rig, "live");
    run(rig->connection, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                         "CREATE TABLE t (n); INSERT INTO t VALUES (1)");
    return 0;
}

static int tear_down(void **fixture)
{
    AUTO_FREE struct rig *rig = *fixture;
    AUTO_FREE char *folder = rig->folder;
    sqlite3_close(rig->connection);
    return fs_remove_tree(AT_FDCWD, folder, &rig->error);
}

static int add_row(struct rig *rig)
{
    run(rig->connection, "BEGIN IMMEDIATE; INSERT INTO t VALUES (2)");
    return wal_commit(rig->connection, "live", &rig->error);
}

static int count_rows(sqlite3 *connection)
{
    sqlite3_stmt *count;
    assert_int_equal(sqlite3_prepare_v2(connection, "SELECT count(*) FROM t", -1, &count, NULL), 0);
    assert_int_equal(sqlite3_step(count), SQLITE_ROW);
    int rows = sqlite3_column_int(count, 0);
    sqlite3_finalize(count);
    return rows;
}

static void copy_file(struct rig *rig, const char *suffix)
{
    AUTO_FREE char *from = xasprintf("%s/live%s", rig->folder, suffix);
    AUTO_FREE char *to = xasprintf("%s/crashed%s", rig->folder, suffix);
    AUTO_BUFFER struct buffer bytes = {0};
    assert_int_equal(fs_read_file(AT_FDCWD, from, MIB, &bytes, &rig->error), 0);
    AUTO_CLOSE int fd = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, bytes.data, bytes.length), bytes.length);
}

/* A copy of the files is what a process that was killed now would leave. */
static int count_rows_after_a_crash(struct rig *rig)
{
    copy_file(rig, "");
    copy_file(rig, "-wal");
    sqlite3 *copy = open_file(rig, "crashed");
    int rows = count_rows(copy);
    sqlite3_close(copy);
    return rows;
}

static void a_commit_whose_sync_failed_does_not_come_back(void **fixture)
{
    struct rig *rig = *fixture;
    fail_syncs(1, ENOSPC);
    assert_int_equal(add_row(rig), -ENOSPC);
    assert_contains(rig->error.message, "nothing was changed");
    assert_int_equal(count_rows(rig->connection), 1);
    assert_int_equal(count_rows_after_a_crash(rig), 1);

    fail_syncs(1, EIO);
    assert_int_equal(add_row(rig), -EIO);
    assert_string_equal(rig->error.message, "live: Input/output error");
    assert_int_equal(count_rows_after_a_crash(rig), 1);
}

static void while_syncs_keep_failing_nothing_is_promised(void **fixture)
{
    struct rig *rig = *fixture;
    fail_syncs(INT_MAX, ENOSPC);
    int r = add_row(rig);
    fail_syncs(0, 0);
    assert_int_equal(r, -EIO);
    assert_string_equal(
        rig->error.message,
        "the change may or may not have been stored: live: No space left on device");
    assert_int_equal(count_rows(rig->connection), 1);

    assert_int_equal(add_row(rig), 0);
    assert_int_equal(count_rows_after_a_crash(rig), 2);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_commit_whose_sync_failed_does_not_come_back),
        CASE(while_syncs_keep_failing_nothing_is_promised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
