/* What queue.h promises, tried on every driver. */
#include "unit.h"

#include <limits.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>

#include "failing_disk.h"
#include "queue/rig.h"

static void each_recipient_gets_events_in_order_and_settles_alone(void **fixture)
{
    struct rig *rig = *fixture;
    assert_int_equal(apply(rig, addition("1", 2)), 2);
    assert_int_equal(apply(rig, addition("2", 1)), 1);
    assert_true(rig->latest.due == 2 && rig->latest.gained && !rig->latest.lost);

    int64_t id = first_id(rig, A);
    assert_int_equal(settle(rig, id, false), 0);
    assert_true(rig->latest.due == 1 && rig->latest.lost);
    assert_int_equal(settle(rig, id, false), -ENOENT);
    assert_string_equal(read_all(rig, A), "2");
    assert_string_equal(read_all(rig, B), "1");
}

static void a_cursor_stops_at_its_window(void **fixture)
{
    struct rig *rig = *fixture;
    apply(rig, addition("1", 1));
    apply(rig, addition("2", 1));
    apply(rig, addition("3", 1));
    struct queue_cursor cursor = {A, .window = 2};
    assert_string_equal(read_from(rig, &cursor), "12");
    assert_int_equal(cursor.stop, QUEUE_AT_WINDOW);
    assert_string_equal(read_from(rig, &cursor), "");

    settle(rig, cursor.after, false);
    assert_string_equal(read_from(rig, &cursor), "3");
    settle(rig, cursor.after, false);
    assert_string_equal(read_from(rig, &cursor), "");
    assert_int_equal(cursor.stop, QUEUE_AT_END);
}

static void marks_and_ids_outlast_closing(void **fixture)
{
    struct rig *rig = *fixture;
    apply(rig, addition("1", 1));
    int64_t id = first_id(rig, A);
    assert_int_equal(apply(rig, (struct queue_write){QUEUE_BEGIN, id}), 0);
    reopen(rig);
    assert_true(queue_exists(rig->url));
    assert_int_equal(first_id(rig, A), id);
    assert_true(rig->read.entries->begun);
    assert_int_equal(apply(rig, (struct queue_write){QUEUE_BEGIN, id}), -EALREADY);

    settle(rig, id, false);
    reopen(rig);
    apply(rig, addition("2", 1));
    assert_true(first_id(rig, A) > id);
}

static void a_delayed_event_joins_the_back_when_due(void **fixture)
{
    struct rig *rig = *fixture;
    struct queue_write writes[] = {addition("3", 1), addition("2", 1), addition("1", 1)};
    writes[0].due_ms = clock_wall_ms() + HOUR_MS;
    writes[1].due_ms = clock_wall_ms() + 100;
    struct answer answer = {0};
    queue_commit(rig->queue, writes, ARRAY_LEN(writes), note, &answer);
    await(rig, &answer);

    reopen(rig);
    while (rig->latest.due < 2)
        uv_run(&rig->loop, UV_RUN_ONCE);
    assert_true(clock_wall_ms() >= writes[1].due_ms);
    assert_int_equal(rig->latest.delayed, 1);
    assert_string_equal(read_all(rig, A), "12");
}

static void a_key_or_a_position_is_used_once(void **fixture)
{
    struct rig *rig = *fixture;
    struct queue_write write = addition("1", 1);
    write.key = "key";
    write.memo = SLICE("first");
    assert_int_equal(apply(rig, write), 1);
    write.memo = SLICE("second");
    assert_int_equal(apply(rig, write), -EALREADY);
    assert_string_equal(buffer_string(&rig->text), "first");

    write = addition("2", 1);
    write.log = LOG;
    write.has_position = true;
    write.position = 7;
    assert_int_equal(apply(rig, write), 1);
    assert_int_equal(apply(rig, write), -EALREADY);
    assert_string_equal(read_all(rig, A), "12");
}

static void a_log_keeps_its_last_records_until_forgotten(void **fixture)
{
    struct rig *rig = *fixture;
    struct slice records[QUEUE_LOG_RECORDS];
    for (size_t i = 0; i < ARRAY_LEN(records); i++)
        records[i] = SLICE("old");
    apply(rig, (struct queue_write){QUEUE_RECORD, .log = LOG, .records = records,
                                    .record_count = ARRAY_LEN(records)});
    apply(rig, addition("1", 1));
    struct queue_write write = addition("2", 1);
    write.recipients = &(struct queue_recipient){A, "a", SLICE("skipped")};
    write.log = LOG;
    assert_int_equal(apply(rig, write), 0);

    struct queue_query all = {QUEUE_RECORDS, LOG, .limit = INT32_MAX};
    assert_int_equal(ask(rig, all), QUEUE_LOG_RECORDS);
    assert_string_equal(rig->read.entries[QUEUE_LOG_RECORDS - 1].text, "skipped");
    assert_int_equal(ask(rig, (struct queue_query){QUEUE_LOGS}), 1);
    apply(rig, (struct queue_write){QUEUE_FORGET, .log = LOG});
    assert_int_equal(ask(rig, all), 0);
    assert_int_equal(ask(rig, (struct queue_query){QUEUE_LOGS}), 0);
}

static void a_replayed_letter_makes_its_result_pending_again(void **fixture)
{
    struct rig *rig = *fixture;
    struct queue_query result = {QUEUE_RESULT, "result"};
    struct queue_write write = addition("1", 1);
    write.result = "result";
    assert_int_equal(ask(rig, result), 0);
    apply(rig, write);
    settle(rig, first_id(rig, A), true);
    assert_string_equal(buffer_string(&rig->text), "result");
    assert_int_equal(ask(rig, result), 1);
    assert_string_equal(rig->read.entries->text, "outcome");

    assert_int_equal(count_letters(rig, "t", "b") + count_letters(rig, "u", NULL), 0);
    assert_int_equal(count_letters(rig, NULL, "a"), 1);
    assert_string_equal(rig->read.entries->function, "a@1");
    int64_t id = rig->read.entries->id;
    assert_int_equal(ask(rig, (struct queue_query){QUEUE_LETTER, .id = id, .namespace = "x"}), 0);

    apply(rig, (struct queue_write){QUEUE_REPLAY, id, NULL, both + 1, 1});
    assert_int_equal(count_letters(rig, NULL, NULL), 0);
    assert_string_equal(read_all(rig, B), "1");
    assert_int_equal(ask(rig, result), 1);
    assert_null(rig->read.entries->text);
}

static void a_mailbox_moves_in_slices_and_is_not_overtaken(void **fixture)
{
    struct rig *rig = *fixture;
    struct queue_write write = addition("1", 0);
    write.mailbox = TOPIC;
    for (int i = 0; i < QUEUE_SLICE; i++)
        apply(rig, write);
    write = addition("2", 2);
    write.mailbox = TOPIC;
    apply(rig, write);
    assert_int_equal(ask(rig, (struct queue_query){QUEUE_MAILBOXES}), 1);

    struct queue_write move = {QUEUE_MOVE, 0, TOPIC, both, 2};
    assert_int_equal(apply(rig, move), QUEUE_SLICE);
    assert_int_equal(apply(rig, move), 1);
    assert_int_equal(apply(rig, move), 0);
    assert_int_equal(apply(rig, (struct queue_write){QUEUE_DROP, 0, A}), QUEUE_SLICE);
    assert_string_equal(read_all(rig, A), "2");
    assert_int_equal(apply(rig, (struct queue_write){QUEUE_BURY, 0, B}), QUEUE_SLICE);
    assert_int_equal(count_letters(rig, "t", "b"), QUEUE_SLICE);
}

static int fill(struct rig *rig)
{
    int count = 0;
    int64_t r;
    while ((r = apply(rig, addition("x", 2))) == 2)
        count++;
    assert_int_equal(r, -ENOBUFS);
    return count;
}

static void a_full_queue_drains_and_gets_all_its_room_back(void **fixture)
{
    struct rig *rig = *fixture;
    rig->options.capacity = 8 * KIB;
    reopen(rig);
    int count = fill(rig);
    assert_true(count > 0);
    for (int i = 0; i < count; i++) {
        assert_int_equal(settle(rig, first_id(rig, A), true), 0);
        assert_int_equal(settle(rig, first_id(rig, B), false), 0);
    }
    reopen(rig);
    while (count_letters(rig, NULL, NULL))
        apply(rig, (struct queue_write){QUEUE_PURGE, rig->read.entries->id});
    assert_int_equal(fill(rig), count);
}

static void expired_keys_give_back_their_room(void **fixture)
{
    struct rig *rig = *fixture;
    rig->options.capacity = 8 * KIB;
    rig->options.retention_ms = 20;
    reopen(rig);
    char memo[8 * KIB] = {0};
    struct queue_write write = addition("1", 0);
    write.key = "key";
    write.memo = (struct slice){memset(memo, 'm', sizeof memo), sizeof memo};
    assert_int_equal(apply(rig, write), 0);

    int64_t deadline_ms = clock_now_ms() + 10 * SECOND_MS;
    while (apply(rig, write) < 0)
        assert_true(clock_now_ms() < deadline_ms);
}

static void what_the_disk_refuses_fails_alone(void **fixture)
{
    struct rig *rig = *fixture;
    apply(rig, addition("1", 1));
    apply(rig, addition("2", 1));
    AUTO_FREE char *large = xcalloc(4 * MIB + 1, 1);
    struct queue_write writes[] = {addition(memset(large, 'x', 4 * MIB), 1),
                                   {QUEUE_SETTLE, first_id(rig, A)}};
    struct answer answer = {0};

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, usual.rlim_max});
    queue_commit(rig->queue, writes, ARRAY_LEN(writes), note, &answer);
    await(rig, &answer);
    setrlimit(RLIMIT_FSIZE, &usual);

    assert_int_equal(answer.result.code, 0);
    assert_int_equal(writes[0].code, -ENOSPC);
    apply(rig, addition("3", 1));
    assert_string_equal(read_all(rig, A), "23");
    assert_int_equal(rig->latest.due, 2);
}

static void an_event_whose_sync_failed_is_not_delivered(void **fixture)
{
    struct rig *rig = *fixture;
    if (driver != &queue_sqlite)
        return; /* Its file is only an index, and is not synced. */
    apply(rig, addition("1", 1));
    fail_syncs(INT_MAX, EIO);
    int64_t r = apply(rig, addition("2", 1));
    fail_syncs(0, 0);
    assert_int_equal(r, -EIO);
    assert_contains(buffer_string(&rig->text), "may or may not have been stored");

    apply(rig, addition("3", 1));
    reopen(rig);
    assert_string_equal(read_all(rig, A), "13");
}

/* Exporting and importing */

static void clear(struct rig *rig)
{
    while (apply(rig, (struct queue_write){QUEUE_DROP, 0, A}) +
           apply(rig, (struct queue_write){QUEUE_DROP, 0, B}))
        continue;
    while (count_letters(rig, NULL, NULL))
        apply(rig, (struct queue_write){QUEUE_PURGE, rig->read.entries->id});
    apply(rig, (struct queue_write){QUEUE_FORGET, .log = LOG});
}

static void an_export_fills_an_empty_queue(void **fixture)
{
    struct rig *rig = *fixture;
    AUTO_FREE char *path = xasprintf("%s/a copy?#%%.db", rig->folder);
    struct queue_write write = addition("1", 2);
    write.log = LOG;
    write.marks[0] = "mark";
    write.records = &SLICE("record");
    write.record_count = 1;
    apply(rig, write);
    struct queue_write delayed = addition("later", 1);
    delayed.due_ms = clock_wall_ms() + HOUR_MS;
    apply(rig, delayed);
    apply(rig, addition("2", 2));
    settle(rig, first_id(rig, B), true);
    int64_t newest_id = rig->read.newest_id;

    assert_int_equal(transfer(rig, queue_export, path), 0);
    assert_int_equal(transfer(rig, queue_import, path), -EEXIST);
    clear(rig);
    assert_int_equal(transfer(rig, queue_import, path), 0);
    assert_true(rig->latest.due == 2 && rig->latest.delayed == 1 && rig->latest.gained);

    reopen(rig);
    assert_true(first_id(rig, A) > newest_id);
    assert_int_equal(apply(rig, write), -EALREADY);
    assert_int_equal(ask(rig, (struct queue_query){QUEUE_RECORDS, LOG, .limit = 9}), 1);
    assert_int_equal(count_letters(rig, "t", "b"), 1);
    apply(rig, (struct queue_write){QUEUE_REPLAY, rig->read.entries->id, NULL, both + 1, 1});
    assert_string_equal(read_all(rig, A), "12");
    apply(rig, (struct queue_write){QUEUE_DROP, 0, A});
    assert_string_equal(read_all(rig, B), "21");

    /* Only a queue whose bytes were counted exactly is empty again. */
    clear(rig);
    assert_int_equal(transfer(rig, queue_import, path), 0);
}

static void an_export_lets_commits_pass_and_is_a_whole_queue(void **fixture)
{
    struct rig *rig = *fixture;
    AUTO_FREE char *path = xasprintf("%s/copy.db", rig->folder);
    AUTO_FREE char *large = xcalloc(6 * MIB + 1, 1);
    struct queue_write write = addition(memset(large, 'x', 6 * MIB), 1);
    write.recipients = both + 1;
    write.key = "key";
    apply(rig, write);

    struct answer exported = {0};
    queue_export(rig->queue, path, note, &exported);
    size_t sent = 0;
    for (; !exported.done; sent++)
        apply(rig, addition("1", 1));
    assert_int_equal(exported.result.code, 0);

    AUTO_FREE char *url = xasprintf("sqlite:%s", path);
    rig->options.url = url;
    reopen(rig);
    assert_in_range(strlen(read_all(rig, A)), 0, sent);
    assert_string_equal(read_all(rig, B), large);
    assert_int_equal(apply(rig, write), -EALREADY);
    assert_int_equal(transfer(rig, queue_export, "/no/such/folder"), -ENOENT);
}

static void an_unsound_file_is_refused(void **fixture)
{
    static const char *const damages[][2] = {
        {"PRAGMA user_version = 2", "newer Kaon"},
        {"CREATE TRIGGER t AFTER INSERT ON events BEGIN SELECT 1; END", "not those of a queue"},
        {"DROP TABLE marks", "not those of a queue"},
        {"UPDATE events SET mailbox = NULL", "wrong type"},
        {"DELETE FROM totals", "totals"},
        {"UPDATE totals SET newest_id = 1", "out of range"},
        {"DELETE FROM bodies", "lacks its body"},
        {"UPDATE events SET size = -1", "lacks its body"},
        {"DELETE FROM events", "lacks its event"},
        {"UPDATE events SET due = -1", "out of range"},
        {"INSERT INTO records VALUES ('log', 1, '')", "history"},
    };
    struct rig *rig = *fixture;
    AUTO_FREE char *path = xasprintf("%s/copy.db", rig->folder);
    for (size_t i = 0; i < ARRAY_LEN(damages); i++) {
        apply(rig, addition("1", 1));
        assert_int_equal(transfer(rig, queue_export, path), 0);
        clear(rig);
        sqlite3 *file;
        sqlite3_open(path, &file);
        assert_int_equal(sqlite3_exec(file, damages[i][0], NULL, NULL, NULL), 0);
        sqlite3_close(file);
        assert_int_equal(transfer(rig, queue_import, path), -EINVAL);
        assert_contains(buffer_string(&rig->text), damages[i][1]);
    }
    for (off_t size = 8 * KIB; size >= 0; size -= 4 * KIB) {
        assert_int_equal(truncate(path, size), 0);
        assert_int_equal(transfer(rig, queue_import, path), -EINVAL);
    }
    assert_int_equal(transfer(rig, queue_import, rig->folder), -EINVAL);
    assert_int_equal(transfer(rig, queue_import, "/no/such/file"), -ENOENT);
    assert_string_equal(read_all(rig, A), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_recipient_gets_events_in_order_and_settles_alone),
        CASE(a_cursor_stops_at_its_window),
        CASE(marks_and_ids_outlast_closing),
        CASE(a_delayed_event_joins_the_back_when_due),
        CASE(a_key_or_a_position_is_used_once),
        CASE(a_log_keeps_its_last_records_until_forgotten),
        CASE(a_replayed_letter_makes_its_result_pending_again),
        CASE(a_mailbox_moves_in_slices_and_is_not_overtaken),
        CASE(a_full_queue_drains_and_gets_all_its_room_back),
        CASE(expired_keys_give_back_their_room),
        CASE(what_the_disk_refuses_fails_alone),
        CASE(an_event_whose_sync_failed_is_not_delivered),
        CASE(an_export_fills_an_empty_queue),
        CASE(an_export_lets_commits_pass_and_is_a_whole_queue),
        CASE(an_unsound_file_is_refused),
    };
    int failures = 0;
    for (size_t i = 0; (driver = queue_drivers[i]); i++)
        failures += cmocka_run_group_tests_name(driver->scheme, tests, NULL, NULL);
    return failures;
}
