/* What each write does. Each checks all that could refuse it before it changes a row. */
#include "base/alloc.h"
#include "queue/depot_rows.h"

static int claim_disk(struct depot *depot)
{
    depot->has_grown |= depot->may_grow;
    return depot->may_grow ? 0 : -ENOSPC;
}

static int claim_room(struct depot *depot, size_t bytes)
{
    if (depot->totals.bytes + (int64_t)bytes > depot->capacity)
        return -ENOBUFS;
    return claim_disk(depot);
}

/* Logs */

static bool is_past_position(struct depot *depot, const struct queue_write *write)
{
    static const char text[] = "SELECT position FROM logs WHERE name = ?";
    return !write->has_position || write->position > sql_number(&depot->sql, text, "s", write->log);
}

static void append_records(struct depot *depot, const struct queue_write *write,
                           const struct slice *records, size_t count)
{
    struct sql *sql = &depot->sql;
    if (!count && !write->has_position)
        return;

    int64_t length = sql_number(sql, "SELECT length FROM logs WHERE name = ?", "s", write->log);
    for (size_t i = count - MIN(count, QUEUE_LOG_RECORDS); i < count; i++)
        sql_run(sql, "INSERT INTO records VALUES (?, ?, ?)", "sit", write->log, ++length,
                records[i]);
    sql_run(sql, "DELETE FROM records WHERE log = ? AND number <= ?", "si", write->log,
            length - QUEUE_LOG_RECORDS);
    sql_run(sql,
            "INSERT INTO logs VALUES (?1, ?2, ?3) "
            "ON CONFLICT DO UPDATE SET length = ?2, position = max(position, ?3)",
            "sii", write->log, length, write->has_position ? write->position : 0);
}

static bool is_marked(struct depot *depot, const struct queue_write *write)
{
    static const char text[] =
        "SELECT 1 FROM marks INDEXED BY marks_by_text WHERE text = ? AND log = ?";
    return write->marks[0] && sql_number(&depot->sql, text, "ss", write->marks[0], write->log);
}

static void append_marks(struct depot *depot, const struct queue_write *write)
{
    struct sql *sql = &depot->sql;
    if (!write->marks[0])
        return;

    int64_t last = sql_number(sql, "SELECT max(number) FROM marks WHERE log = ?", "s", write->log);
    if (!last)
        sql_run(sql, "INSERT OR IGNORE INTO logs VALUES (?, 0, 0)", "s", write->log);
    for (size_t i = 0; i < QUEUE_WRITE_MARKS && write->marks[i]; i++)
        sql_run(sql, "INSERT INTO marks VALUES (?, ?, ?)", "sis", write->log, ++last,
                write->marks[i]);
    sql_run(sql, "DELETE FROM marks WHERE log = ? AND number <= ?", "si", write->log,
            last - QUEUE_LOG_MARKS);
}

static int record(struct depot *depot, struct queue_write *write)
{
    if (!is_past_position(depot, write))
        return -EALREADY;
    int r = claim_disk(depot);
    if (r == 0)
        append_records(depot, write, write->records, write->record_count);
    return r;
}

static int forget(struct depot *depot, struct queue_write *write)
{
    sql_run(&depot->sql, "DELETE FROM records WHERE log = ?", "s", write->log);
    sql_run(&depot->sql, "DELETE FROM marks WHERE log = ?", "s", write->log);
    sql_run(&depot->sql, "DELETE FROM logs WHERE name = ?", "s", write->log);
    return 0;
}

/* Events */

/* Takes the item's hold on its body. Returns how many recipients got it. */
static int64_t distribute(struct depot *depot, const struct depot_item *item,
                          const struct queue_write *write)
{
    int64_t count = 0;
    for (size_t i = 0; i < write->recipient_count; i++) {
        const struct queue_recipient *recipient = &write->recipients[i];
        if (recipient->if_busy.data && depot_mailbox(depot, recipient->mailbox)->due) {
            append_records(depot, write, &recipient->if_busy, 1);
            continue;
        }
        if (count++)
            depot_hold_body(depot, item);
        depot_add_event(depot, item, recipient);
    }
    if (!count)
        depot_release_body(depot, item);
    return count;
}

static bool must_wait_in_mailbox(struct depot *depot, const struct queue_write *write)
{
    if (!write->mailbox)
        return false;
    const struct queue_change *waiting = depot_mailbox(depot, write->mailbox);
    return !write->recipient_count || waiting->due + waiting->delayed > 0;
}

/* The bound keeps a chain of replies that has no end, or no reader, from filling the disk. */
static bool takes_sequel(struct depot *depot, const struct queue_write *write)
{
    enum { MOST_DUE = 16 };

    if (must_wait_in_mailbox(depot, write))
        return depot_mailbox(depot, write->mailbox)->due < MOST_DUE;
    for (size_t i = 0; i < write->recipient_count; i++)
        if (depot_mailbox(depot, write->recipients[i].mailbox)->due >= MOST_DUE)
            return false;
    return true;
}

static int add(struct depot *depot, struct queue_write *write)
{
    int64_t used_ms;
    write->text = write->key ? depot_find_note(depot, write->key, &used_ms) : NULL;
    if (write->text || is_marked(depot, write) || !is_past_position(depot, write))
        return -EALREADY;
    size_t rows = MAX(write->recipient_count, 1) * DEPOT_ROW_BYTES;
    int r = claim_room(depot, write->event.length + write->label.length + rows);
    if (r == -ENOBUFS && write->is_sequel && takes_sequel(depot, write))
        r = claim_disk(depot);
    if (r < 0)
        return r;

    if (write->key) {
        depot_remove_note(depot, write->key);
        depot_add_note(depot, write->key, write->memo);
    }
    append_marks(depot, write);
    append_records(depot, write, write->records, write->record_count);

    struct depot_item item = depot_add_body(depot, write->label, write->event);
    item.due_ms = write->due_ms;
    item.result = (char *)write->result;
    if (must_wait_in_mailbox(depot, write)) {
        depot_add_event(depot, &item, &(struct queue_recipient){write->mailbox});
        write->count = (int64_t)write->recipient_count;
    } else {
        write->count = distribute(depot, &item, write);
    }
    return 0;
}

static int begin(struct depot *depot, struct queue_write *write)
{
    AUTO_ITEM struct depot_item item = {0};
    if (!depot_find_event(depot, write->id, &item))
        return -ENOENT;
    if (item.begun)
        return -EALREADY;
    sql_run(&depot->sql, "UPDATE events SET begun = 1 WHERE id = ?", "i", item.id);
    return 0;
}

static void conclude(struct depot *depot, const struct depot_item *item,
                     const struct queue_verdict *verdict)
{
    depot_remove_event(depot, item);
    if (verdict->dead)
        depot_add_letter(depot, item, verdict);
    else
        depot_release_body(depot, item);
    if (item->result)
        depot_add_note(depot, item->result, verdict->outcome);
}

static int settle(struct depot *depot, struct queue_write *write)
{
    AUTO_ITEM struct depot_item item = {0};
    if (!depot_find_event(depot, write->id, &item))
        return -ENOENT;
    conclude(depot, &item, &write->verdict);
    write->text = take_ptr(&item.result);
    return 0;
}

static int take_slice(struct depot *depot, struct queue_write *write)
{
    for (int64_t bytes = 0; write->count < QUEUE_SLICE && bytes < QUEUE_WINDOW_BYTES;
         write->count++) {
        AUTO_ITEM struct depot_item item = {0};
        if (!depot_find_first(depot, write->mailbox, &item))
            break;
        bytes += item.size + (int64_t)write->recipient_count * 8 * DEPOT_ROW_BYTES;
        if (write->action == QUEUE_MOVE) {
            depot_remove_event(depot, &item);
            distribute(depot, &item, write);
        } else {
            struct queue_verdict verdict = write->verdict;
            verdict.dead = write->action == QUEUE_BURY;
            conclude(depot, &item, &verdict);
        }
    }
    return 0;
}

/* Dead letters */

static int add_dead(struct depot *depot, struct queue_write *write)
{
    size_t texts = write->event.length + write->label.length + write->verdict.summary.length +
                   write->verdict.outcome.length;
    int r = claim_room(depot, texts + DEPOT_ROW_BYTES);
    if (r < 0)
        return r;
    struct depot_item item = depot_add_body(depot, write->label, write->event);
    item.mailbox = (char *)write->mailbox;
    depot_add_letter(depot, &item, &write->verdict);
    return 0;
}

static int remove_letter(struct depot *depot, struct queue_write *write)
{
    AUTO_ITEM struct depot_item item = {0};
    if (!depot_find_letter(depot, write->id, &item))
        return -ENOENT;
    depot_remove_letter(depot, &item);
    if (write->action == QUEUE_PURGE) {
        depot_release_body(depot, &item);
        return 0;
    }
    if (item.result)
        depot_remove_note(depot, item.result);
    depot_add_event(depot, &item, write->recipients);
    return 0;
}

void depot_apply(struct depot *depot, struct queue_write *write)
{
    static int (*const actions[])(struct depot *, struct queue_write *) = {
        [QUEUE_ADD] = add,
        [QUEUE_RECORD] = record,
        [QUEUE_ADD_DEAD] = add_dead,
        [QUEUE_BEGIN] = begin,
        [QUEUE_SETTLE] = settle,
        [QUEUE_REPLAY] = remove_letter,
        [QUEUE_PURGE] = remove_letter,
        [QUEUE_FORGET] = forget,
        [QUEUE_MOVE] = take_slice,
        [QUEUE_BURY] = take_slice,
        [QUEUE_DROP] = take_slice,
    };
    /* It may have been applied before, in a transaction that was rolled back. */
    free(take_ptr(&write->text));
    write->count = 0;
    write->code = actions[write->action](depot, write);
}
