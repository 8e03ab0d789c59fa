/* Appending a transaction to the stream. */
#include <inttypes.h>

#include "base/clock.h"
#include "queue/nats/journal.h"

/* How long we try to learn what became of a message that was not acknowledged. */
enum { PATIENCE_MS = 5 * SECOND_MS, ASK_EVERY_MS = 100 };

struct record {
    struct journal *journal;
    enum record_purpose purpose;
    struct buffer entries; /* of the next message */
    bool ends_an_entry;    /* that began in an earlier one */
    bool has_begun;
    int64_t live_bytes;
    struct place base;
};

/* Publishing */

/* 0 if the stream has the message next, and -ENODATA if it has nothing there yet. */
static int read_back(struct journal *journal, struct slice message, struct error *err)
{
    struct stream_state state;
    int r = stream_look(&journal->stream, &state, err);
    if (r < 0)
        return r;
    if (state.last == journal->last)
        return -ENODATA;

    AUTO_BUFFER struct buffer stored = {0};
    r = stream_get(&journal->stream, journal->last + 1, &stored, err);
    if (r == 0 && !slice_equal(buffer_slice(&stored), message))
        return error_say(err, -EEXIST, "something else has written to it");
    return r;
}

static int publish_once(struct journal *journal, struct slice message, struct error *err)
{
    int64_t last = journal->last;
    int r = stream_publish(&journal->stream, message, &last, err);
    if (r == 0 && last != journal->last + 1)
        return error_say(err, -EEXIST, "it did not keep its messages in order");
    return r;
}

static int publish(struct journal *journal, struct slice message, struct error *err)
{
    int64_t deadline_ms = clock_now_ms() + PATIENCE_MS;
    int r = publish_once(journal, message, err);
    if (r == -ENOSPC)
        return r;

    journal->end_offset += stream_cost(&journal->stream, message.length);
    while ((r == -EBUSY || r == -EAGAIN) && clock_now_ms() < deadline_ms && !journal->is_closing) {
        if (r == -EBUSY)
            uv_sleep(ASK_EVERY_MS);
        r = read_back(journal, message, err);
        if (r == -ENODATA)
            r = publish_once(journal, message, err);
    }
    if (r < 0) {
        journal->is_sure = false;
        return -EBUSY;
    }
    journal->last++;
    journal->heard_ms = clock_now_ms();
    return 0;
}

/* Room */

static int refuse(const struct journal *journal, struct error *err)
{
    return error_say(err, -ENOSPC,
                     "it is full: its max_bytes is %" PRId64
                     ", of which the queue can fill a third; nothing was changed",
                     journal->stream.most_bytes);
}

static bool has_room(const struct record *record, size_t length)
{
    static const int64_t sixty_fourths[] = {
        [RECORD_GROWS] = 52, [RECORD_DRAINS] = 56, [RECORD_CLEANS] = 63, [RECORD_SETTLES] = 64};
    const struct journal *journal = record->journal;
    int64_t stored = journal->end_offset - journal->trimmed_offset;
    return stored + stream_cost(&journal->stream, length) <=
           journal->stream.most_bytes / 64 * sixty_fourths[record->purpose];
}

static bool outgrows_stream(const struct journal *journal)
{
    const struct depot *depot = journal->depot;
    int64_t growth = depot->totals.bytes - depot->committed.bytes;
    return depot->has_grown && journal->live_bytes + growth > journal->stream.most_bytes / 3;
}

/* Cutting entries into messages */

static int send_message(struct record *record, bool is_last, struct error *err)
{
    struct journal *journal = record->journal;
    int r = sql_check(&journal->depot->sql, err);
    if (r < 0)
        return r;

    struct frame frame = {
        .flags = (record->has_begun ? 0 : FRAME_FIRST) | (is_last ? FRAME_LAST : 0),
        .writer = journal->writer,
        .previous = journal->committed,
        .base = is_last ? record->base.sequence : journal->base.sequence,
        .entries = buffer_slice(&record->entries),
    };
    AUTO_BUFFER struct buffer message = {0};
    frame_write(&frame, &message);
    if (!has_room(record, message.length))
        return refuse(journal, err);

    record->entries.length = 0;
    record->has_begun = true;
    record->ends_an_entry = false;
    return publish(journal, buffer_slice(&message), err);
}

static int add_entry(struct slice bytes, void *arg, struct error *err)
{
    struct record *record = arg;
    struct journal *journal = record->journal;
    size_t room = journal->stream.largest_message - FRAME_HEADER_BYTES;

    /* There must always be room to put a row again. */
    if (journal->depot->has_grown && (int64_t)bytes.length > journal->stream.most_bytes / 16)
        return error_say(err, -ENOSPC, "an event cannot take over a sixteenth of its max_bytes");
    int r = 0;
    if (record->ends_an_entry ||
        (record->entries.length && record->entries.length + bytes.length > room))
        r = send_message(record, false, err);

    struct entry entry;
    if (r == 0 && entry_read(&(struct slice){bytes.data, bytes.length}, &entry))
        record->live_bytes += places_note(&journal->depot->sql, &entry,
                                          (struct place){journal->last + 1, journal->end_offset});
    for (; r == 0 && bytes.length > room; bytes = slice_skip(bytes, room)) {
        buffer_append(&record->entries, (struct slice){bytes.data, room});
        r = send_message(record, false, err);
        record->ends_an_entry = true;
    }
    if (r == 0)
        buffer_append(&record->entries, bytes);
    return r;
}

static int send_record(struct record *record, struct error *err)
{
    struct journal *journal = record->journal;
    struct sql *sql = &journal->depot->sql;
    if (outgrows_stream(journal))
        return refuse(journal, err);

    record->base = (struct place){journal->last + 1, journal->end_offset};
    int r = places_drain(sql, add_entry, record, err);
    places_find_oldest(sql, &record->base);
    if (r == 0 && (record->entries.length || record->purpose >= RECORD_CLEANS))
        return send_message(record, true, err);
    return sql_check(sql, err) ?: r;
}

int record_commit(struct journal *journal, enum record_purpose purpose, struct error *err)
{
    struct record record = {journal, purpose, .live_bytes = journal->live_bytes};
    int r = depot_seal(journal->depot, err);
    if (r == 0)
        r = send_record(&record, err);
    buffer_release(&record.entries);

    bool is_stored = r == 0 && record.has_begun;
    r = depot_conclude(journal->depot, r, err);
    if (is_stored && r < 0)
        journal->is_sure = false;
    if (is_stored && r == 0) {
        journal->committed = journal->last;
        journal->base = record.base;
        journal->live_bytes = record.live_bytes;
    }
    return r;
}
