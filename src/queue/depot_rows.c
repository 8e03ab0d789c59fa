#include "queue/depot_rows.h"

#include "base/alloc.h"
#include "queue/address.h"

#define SELECT_EVENT "SELECT id, due, body, size, begun, mailbox, function, result FROM events "

void depot_item_release(struct depot_item *item)
{
    free(item->mailbox);
    free(item->function);
    free(item->result);
}

/* Mailboxes */

struct queue_change *depot_mailbox(struct depot *depot, const char *name)
{
    struct queue_change *change = map_get(depot->changes, slice_of(name));
    if (change)
        return change;

    change = xcalloc(1, sizeof *change);
    map_put(depot->changes, slice_of(name), change);
    AUTO_ROWS sqlite3_stmt *row =
        sql_query(&depot->sql, "SELECT due, delayed FROM mailboxes WHERE name = ?", "s", name);
    if (sql_next(&depot->sql, row)) {
        change->due = sqlite3_column_int64(row, 0);
        change->delayed = sqlite3_column_int64(row, 1);
    }
    return change;
}

void depot_save_mailboxes(struct depot *depot)
{
    MAP_FOR_EACH(entry, depot->changes) {
        struct queue_change *change = entry->value;
        change->mailbox = entry->key;
        if (change->due + change->delayed == 0)
            sql_run(&depot->sql, "DELETE FROM mailboxes WHERE name = ?", "s", entry->key);
        else
            sql_run(&depot->sql,
                    "INSERT INTO mailboxes VALUES (?1, ?2, ?3) ON CONFLICT DO "
                    "UPDATE SET due = ?2, delayed = ?3 WHERE due != ?2 OR delayed != ?3",
                    "sii", entry->key, change->due, change->delayed);
    }
}

/* Finding */

static bool read_item(struct depot *depot, sqlite3_stmt *query, struct depot_item *ret)
{
    AUTO_ROWS sqlite3_stmt *row = query;
    if (!sql_next(&depot->sql, row))
        return false;
    *ret = (struct depot_item){
        .id = sqlite3_column_int64(row, 0),
        .due_ms = sqlite3_column_int64(row, 1),
        .body = sqlite3_column_int64(row, 2),
        .size = sqlite3_column_int64(row, 3),
        .begun = sqlite3_column_int(row, 4),
        .mailbox = sql_text(row, 5),
        .function = sql_text(row, 6),
        .result = sql_text(row, 7),
    };
    return true;
}

bool depot_find_event(struct depot *depot, int64_t id, struct depot_item *ret)
{
    static const char text[] = SELECT_EVENT "WHERE id = ? AND due = 0";
    return read_item(depot, sql_query(&depot->sql, text, "i", id), ret);
}

bool depot_find_first(struct depot *depot, const char *mailbox, struct depot_item *ret)
{
    static const char text[] = SELECT_EVENT "WHERE mailbox = ? ORDER BY due, id LIMIT 1";
    return read_item(depot, sql_query(&depot->sql, text, "s", mailbox), ret);
}

bool depot_find_overdue(struct depot *depot, struct depot_item *ret)
{
    static const char text[] = SELECT_EVENT "WHERE due > 0 AND due <= ? ORDER BY due, id LIMIT 1";
    return read_item(depot, sql_query(&depot->sql, text, "i", depot->now_ms), ret);
}

bool depot_find_letter(struct depot *depot, int64_t id, struct depot_item *ret)
{
    static const char text[] =
        "SELECT id, 0, body, size, 0, mailbox, target, result FROM letters WHERE id = ?";
    return read_item(depot, sql_query(&depot->sql, text, "i", id), ret);
}

/* Bodies */

struct depot_item depot_add_body(struct depot *depot, struct slice label, struct slice text)
{
    struct depot_item item = {
        .body = ++depot->totals.newest_id,
        .size = (int64_t)(label.length + text.length),
    };
    sql_run(&depot->sql, "INSERT INTO bodies VALUES (?, ?, ?)", "itt", item.body, label, text);
    depot->totals.bytes += item.size;
    return item;
}

void depot_hold_body(struct depot *depot, const struct depot_item *item)
{
    sql_run(&depot->sql,
            "INSERT INTO shares VALUES (?, 1) ON CONFLICT DO UPDATE SET others = others + 1", "i",
            item->body);
}

void depot_release_body(struct depot *depot, const struct depot_item *item)
{
    struct sql *sql = &depot->sql;
    int64_t others = sql_number(sql, "SELECT others FROM shares WHERE body = ?", "i", item->body);
    if (others > 1) {
        sql_run(sql, "UPDATE shares SET others = others - 1 WHERE body = ?", "i", item->body);
    } else if (others == 1) {
        sql_run(sql, "DELETE FROM shares WHERE body = ?", "i", item->body);
    } else {
        sql_run(sql, "DELETE FROM bodies WHERE id = ?", "i", item->body);
        depot->totals.bytes -= item->size;
    }
}

/* Events and dead letters */

static void count_event(struct depot *depot, const char *mailbox, int64_t due_ms, int64_t step)
{
    struct queue_change *change = depot_mailbox(depot, mailbox);
    depot->totals.bytes += step * DEPOT_ROW_BYTES;
    if (due_ms) {
        change->delayed += step;
        return;
    }
    change->due += step;
    change->gained |= step > 0;
    change->lost |= step < 0;
}

void depot_add_event(struct depot *depot, const struct depot_item *item,
                     const struct queue_recipient *recipient)
{
    sql_run(&depot->sql, "INSERT INTO events VALUES (?, ?, ?, ?, 0, ?, ?, ?)", "iiiisss",
            ++depot->totals.newest_id, item->due_ms, item->body, item->size, recipient->mailbox,
            recipient->function ?: "", item->result);
    count_event(depot, recipient->mailbox, item->due_ms, 1);
}

void depot_remove_event(struct depot *depot, const struct depot_item *item)
{
    sql_run(&depot->sql, "DELETE FROM events WHERE id = ?", "i", item->id);
    count_event(depot, item->mailbox, item->due_ms, -1);
}

void depot_add_letter(struct depot *depot, const struct depot_item *item,
                      const struct queue_verdict *verdict)
{
    struct address address = address_parse(item->mailbox);
    struct slice trigger = address.kind == ADDRESS_LANE ? address.name : SLICE("");
    const char *target = verdict->function ?: item->function ?: "";
    struct slice function = {target, strcspn(target, "@")};
    int64_t cost = (int64_t)(verdict->summary.length + verdict->outcome.length) + DEPOT_ROW_BYTES;

    sql_run(&depot->sql, "INSERT INTO letters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            "iiiiitttssstt", ++depot->totals.newest_id, depot->now_ms, item->body, item->size, cost,
            address.namespace, trigger, function, item->mailbox, target, item->result,
            verdict->summary, verdict->outcome);
    depot->totals.bytes += cost;
}

void depot_remove_letter(struct depot *depot, const struct depot_item *item)
{
    struct sql *sql = &depot->sql;
    depot->totals.bytes -= sql_number(sql, "SELECT cost FROM letters WHERE id = ?", "i", item->id);
    sql_run(sql, "DELETE FROM letters WHERE id = ?", "i", item->id);
}

/* Notes */

char *depot_find_note(struct depot *depot, const char *name, int64_t *ret_time_ms)
{
    AUTO_ROWS sqlite3_stmt *row =
        sql_query(&depot->sql, "SELECT time, text FROM notes WHERE name = ? AND time > ?", "si",
                  name, depot->now_ms - depot->retention_ms);
    if (!sql_next(&depot->sql, row))
        return NULL;
    *ret_time_ms = sqlite3_column_int64(row, 0);
    return sql_text(row, 1);
}

void depot_add_note(struct depot *depot, const char *name, struct slice text)
{
    int64_t cost = (int64_t)(strlen(name) + text.length) + DEPOT_ROW_BYTES;
    sql_run(&depot->sql, "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?)", "iist", depot->now_ms, cost,
            name, text);
    depot->totals.bytes += cost;
}

int64_t depot_remove_note(struct depot *depot, const char *name)
{
    int64_t cost = sql_number(&depot->sql, "SELECT cost FROM notes WHERE name = ?", "s", name);
    if (cost)
        sql_run(&depot->sql, "DELETE FROM notes WHERE name = ?", "s", name);
    depot->totals.bytes -= cost;
    return cost;
}
