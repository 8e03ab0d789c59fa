/* Building the index from the stream. A record is applied in a transaction, which ends only when
 * the next message has said whether it counts. */
#include <inttypes.h>

#include "queue/nats/journal.h"
#include "queue/tables.h"

struct replaying {
    struct journal *journal;
    struct sql *sql;
    bool is_open;       /* the transaction */
    int64_t ended_at;   /* the open record's LAST, or 0 */
    int64_t growth;     /* of the live bytes, by that record */
    struct buffer rest; /* of an entry that is not whole yet */
    struct place place; /* of that entry */
};

static void end_record(struct replaying *replaying, bool counts)
{
    if (replaying->is_open)
        sql_run(replaying->sql, counts ? "COMMIT" : "ROLLBACK", "");
    if (counts)
        replaying->journal->live_bytes += replaying->growth;
    replaying->is_open = false;
    replaying->ended_at = replaying->growth = 0;
    replaying->rest.length = 0;
}

static bool apply(struct replaying *replaying, const struct entry *entry)
{
    struct sql *sql = replaying->sql;
    if (entry->table >= TABLE_COUNT)
        return false;
    const struct table *table = &tables[entry->table];
    AUTO_ROWS sqlite3_stmt *change =
        sql_query(sql, entry->removes ? table->remove : table->put, "");
    int count = entry->removes ? table->key_count : (int)strlen(table->types);
    if (sql->code == 0 && !entry_bind(entry, change, count))
        return false;
    sql_next(sql, change);
    replaying->growth += places_note(sql, entry, replaying->place);
    return true;
}

static bool apply_entries(struct replaying *replaying, struct slice entries, struct place place)
{
    if (!replaying->rest.length)
        replaying->place = place;
    buffer_append(&replaying->rest, entries);

    struct slice rest = buffer_slice(&replaying->rest);
    for (struct entry entry; entry_read(&rest, &entry);)
        if (!apply(replaying, &entry))
            return false;
    if (rest.length < replaying->rest.length)
        buffer_consume(&replaying->rest, replaying->rest.length - rest.length);
    return true;
}

static int take_message(int64_t sequence, struct slice message, void *arg, struct error *err)
{
    struct replaying *replaying = arg;
    struct journal *journal = replaying->journal;
    if (journal->is_closing)
        return error_say(err, -EBUSY, "it is being closed");
    struct frame frame;
    int r = frame_read(message, &frame, err);
    if (r < 0)
        return r;
    struct place place = {sequence, journal->end_offset};
    journal->end_offset += stream_cost(&journal->stream, message.length);

    if (frame.flags & FRAME_CLAIM) {
        end_record(replaying, replaying->ended_at != 0);
        return sql_check(replaying->sql, err);
    }
    if (frame.flags & FRAME_FIRST)
        end_record(replaying, replaying->ended_at && replaying->ended_at == frame.previous);
    if (!replaying->is_open)
        sql_run(replaying->sql, "BEGIN", "");
    replaying->is_open = true;

    bool is_last = frame.flags & FRAME_LAST;
    if (!apply_entries(replaying, frame.entries, place) || (is_last && replaying->rest.length))
        return error_say(err, -EPROTO, "its message %" PRId64 " is damaged", sequence);
    replaying->ended_at = is_last ? sequence : 0;
    return sql_check(replaying->sql, err);
}

int replay(struct journal *journal, struct error *err)
{
    struct replaying replaying = {journal, &journal->depot->sql};
    journal->live_bytes = journal->end_offset = 0;
    /* The last message is our claim, which ends any record. */
    int r = stream_scan(&journal->stream, journal->base.sequence, journal->last, take_message,
                        &replaying, err);
    buffer_release(&replaying.rest);
    return r;
}
