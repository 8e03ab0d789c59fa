/* Taking the stream over, getting back in step with it after trouble, and keeping it short. */
#include "queue/nats/journal.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/random.h"

enum {
    RETRY_MS = 250,
    TRUST_MS = SECOND_MS, /* for so long after hearing from the stream, reads do not ask it */
    CLAIM_PATIENCE_MS = 5 * SECOND_MS,
    SYNC_MS = 150 * SECOND_MS, /* a server syncs its files every two minutes */
    CLEANING_RATE = 4,         /* bytes put again at most, for each that is appended */
};
#define SLACK_BYTES (4 * MIB)

static struct journal *journal_of(struct replica *replica)
{
    return CONTAINER_OF(replica, struct journal, replica);
}

static int name_stream(const struct journal *journal, int code, struct error *err)
{
    const struct location *location = &journal->stream.location;
    return error_wrap(err, code, "the queue's stream %s at nats://%s", location->name,
                      location->servers);
}

/* Keeping the log short */

static int64_t slack_bytes(const struct journal *journal)
{
    return MIN(SLACK_BYTES, journal->stream.most_bytes / 32);
}

/* Half may be dead, so that each byte appended costs at most one more; less if room is short. */
static bool is_worth_cleaning(const struct journal *journal)
{
    int64_t live = journal->live_bytes;
    int64_t spare = journal->stream.most_bytes * 3 / 4 - live;
    int64_t dead = journal->end_offset - journal->base.offset - live;
    return dead > CLAMP(spare / 2, live / 8, live) + slack_bytes(journal);
}

static bool is_worth_trimming(const struct journal *journal, struct place place)
{
    return place.offset - journal->trimmed_offset > slack_bytes(journal) / 4;
}

static void start_ageing(struct journal *journal)
{
    journal->old_base = journal->base;
    journal->old_base_ms = clock_wall_ms();
}

/* A server that loses power goes back to what it last synced, and then needs the base of that time.
 * So trimming lags behind, unless room is short. */
static int trim(struct journal *journal, struct error *err)
{
    bool is_short = journal->end_offset - journal->trimmed_offset > journal->stream.most_bytes / 2;
    if (!is_short && clock_wall_ms() < journal->old_base_ms + SYNC_MS)
        return 0;

    struct place place = is_short ? journal->base : journal->old_base;
    if (is_worth_trimming(journal, place)) {
        int r = stream_trim(&journal->stream, place.sequence, err);
        if (r < 0)
            return r;
        journal->trimmed_offset = place.offset;
    }
    start_ageing(journal);
    return 0;
}

/* Puts again the rows whose entries lie before offset. */
static int rewrite(struct journal *journal, int64_t offset, enum record_purpose purpose,
                   struct error *err)
{
    struct map no_changes = {0};
    depot_begin(journal->depot, false, &no_changes);
    places_touch_before(&journal->depot->sql, offset);
    return record_commit(journal, purpose, err);
}

static int clean(struct journal *journal, struct error *err)
{
    int64_t step = (int64_t)journal->stream.largest_message;
    int64_t budget = MAX(CLEANING_RATE * journal->debt_bytes, step);
    int r = trim(journal, err);
    while (r == 0 && budget > 0 && is_worth_cleaning(journal)) {
        int64_t before = journal->end_offset;
        r = rewrite(journal, journal->base.offset + step, RECORD_CLEANS, err);
        budget -= MAX(journal->end_offset - before, step / CLEANING_RATE);
        if (r == 0)
            r = trim(journal, err);
    }
    return r;
}

static void journal_tidy(struct replica *replica)
{
    struct journal *journal = journal_of(replica);
    struct error err;
    if (!journal->is_sure || journal->is_closing || clock_wall_ms() < journal->tidy_after_ms)
        return;
    if (clean(journal, &err) < 0) {
        if (!journal->tidy_after_ms)
            log_warning("cannot trim the queue's stream: %s", err.message);
        journal->tidy_after_ms = clock_wall_ms() + SECOND_MS;
        return;
    }
    journal->debt_bytes = journal->tidy_after_ms = 0;
}

static int64_t journal_next_tidy_ms(struct replica *replica)
{
    struct journal *journal = journal_of(replica);
    if (journal->tidy_after_ms || is_worth_cleaning(journal))
        return journal->tidy_after_ms;
    return is_worth_trimming(journal, journal->base) ? journal->old_base_ms + SYNC_MS : INT64_MAX;
}

/* Taking over */

/* Leaves out the entries. */
static int read_frame(struct journal *journal, int64_t sequence, struct frame *ret,
                      struct error *err)
{
    AUTO_BUFFER struct buffer message = {0};
    int r = stream_get(&journal->stream, sequence, &message, err);
    if (r == 0)
        r = frame_read(buffer_slice(&message), ret, err);
    if (r == 0)
        ret->entries = (struct slice){0};
    return r;
}

static int claim(struct journal *journal, struct error *err)
{
    AUTO_BUFFER struct buffer message = {0};
    frame_write(&(struct frame){FRAME_CLAIM, journal->writer}, &message);

    /* Connecting may have taken so long that a successor has come. */
    if (journal->is_closing)
        return error_say(err, -EBUSY, "it is being closed");

    /* The old writer may be busy yet. */
    int64_t deadline_ms = clock_now_ms() + CLAIM_PATIENCE_MS;
    int r;
    do
        r = stream_publish(&journal->stream, buffer_slice(&message), &journal->last, err);
    while (r == -EAGAIN && clock_now_ms() < deadline_ms && !journal->is_closing);
    journal->has_claimed |= r == 0;
    journal->committed = journal->last;
    return r;
}

/* The latest message that names a base is right. With none, the queue is empty. */
static int find_base(struct journal *journal, struct error *err)
{
    struct stream_state state;
    int r = stream_look(&journal->stream, &state, err);
    if (r < 0)
        return r;
    struct frame frame = {0};
    for (int64_t at = journal->last - 1; r == 0 && !frame.base && at >= MAX(state.first, 1); at--)
        r = read_frame(journal, at, &frame, err);
    if (r == 0 && frame.base && (frame.base < state.first || frame.base > journal->last))
        return error_say(err, -EPROTO,
                         "its messages from %" PRId64 " on have been removed, and part of the "
                         "queue with them; delete the stream to start with an empty queue",
                         frame.base);
    journal->base = (struct place){frame.base ?: journal->last};
    return r;
}

/* Its files lose their names at once, so that they go with the process however that ends. */
static int open_index(struct journal *journal, struct error *err)
{
    if (mkdir(journal->folder, 0700) < 0)
        return error_set(err, -errno, "create its index in %s", journal->folder);
    int r = depot_connect(journal->depot, err);
    struct error ignored;
    fs_remove_tree(AT_FDCWD, journal->folder, &ignored);
    if (r < 0)
        return r;
    sql_script(&journal->depot->sql, "PRAGMA synchronous = OFF");
    places_create(&journal->depot->sql);
    return sql_check(&journal->depot->sql, err);
}

static int take_over(struct journal *journal, struct error *err)
{
    int r = open_index(journal, err);
    if (r == 0)
        r = claim(journal, err);
    if (r == 0)
        r = find_base(journal, err);
    if (r == 0)
        r = replay(journal, err);
    if (r == 0) {
        depot_read_totals(journal->depot);
        places_watch(&journal->depot->sql);
        r = sql_check(&journal->depot->sql, err);
    }
    journal->has_index = r == 0;
    if (r < 0)
        depot_disconnect(journal->depot);
    return r;
}

/* Getting in step */

/* A server that loses power forgets its last messages, and a stream can be deleted. The index still
 * has it all, so that is put after whatever is left. */
static void check_for_loss(struct journal *journal, const struct stream_state *state,
                           const struct frame *tail)
{
    bool has_lost = !state->messages || state->last < journal->committed ||
                    state->first > journal->base.sequence;
    if (has_lost && !journal->must_rewrite)
        log_warning("the stream %s has lost messages; writing the whole queue to it again",
                    journal->stream.location.name);
    journal->must_rewrite |= has_lost;
    if (!journal->must_rewrite)
        return;
    journal->committed = tail->flags & FRAME_LAST ? state->last : tail->previous;
    journal->base.sequence = tail->base;
    journal->base.offset = journal->end_offset - state->bytes;
}

/* Ends the stream with a record that names the last one that the index has. That voids any other,
 * and no message that is still on its way can follow it. */
static int settle(struct journal *journal, struct error *err)
{
    int r = rewrite(journal, journal->must_rewrite ? INT64_MAX : 0, RECORD_SETTLES, err);
    if (r < 0)
        return r;
    journal->must_rewrite = false;
    journal->is_sure = true;
    start_ageing(journal);

    struct error ignored; /* the tidying will meet it again */
    trim(journal, &ignored);
    return 0;
}

static int get_in_step(struct journal *journal, struct error *err)
{
    struct stream_state state;
    struct frame tail = {0};
    int r = stream_prepare(&journal->stream, &state, err);
    if (r == 0 && state.messages)
        r = read_frame(journal, state.last, &tail, err);
    if (r < 0)
        return r;
    if (journal->has_claimed && state.messages && tail.writer != journal->writer)
        return error_say(err, -ESTALE, "another Kaon server has taken it over");

    journal->last = state.last;
    if (journal->has_index)
        check_for_loss(journal, &state, &tail);
    else
        r = take_over(journal, err);
    if (r < 0)
        return r;
    journal->trimmed_offset = MIN(journal->end_offset - state.bytes, journal->base.offset);
    return settle(journal, err);
}

/* Returns the code that calls fail with for a while. */
static int note_failure(struct journal *journal, int code, struct error *err)
{
    bool is_lasting = code == -ESTALE || code == -EPROTO || code == -ENOSPC;
    code = name_stream(journal, is_lasting ? code : -EBUSY, err);
    if (journal->has_index && journal->failure != code)
        log_error("%s", err->message);
    journal->is_sure = false;
    journal->failure = code;
    journal->cause = *err;
    journal->retry_ms = code == -ESTALE ? INT64_MAX : clock_now_ms() + RETRY_MS;
    return code;
}

static int recover(struct journal *journal, struct error *err)
{
    if (clock_now_ms() < journal->retry_ms) {
        *err = journal->cause;
        return journal->failure;
    }
    int r = journal->is_closing ? error_say(err, -EBUSY, "it is being closed")
                                : get_in_step(journal, err);
    if (r < 0)
        return note_failure(journal, r, err);
    if (journal->failure)
        log_info("the queue's stream %s is in use again", journal->stream.location.name);
    journal->failure = 0;
    return 0;
}

static int journal_attend(struct replica *replica, struct error *err)
{
    struct journal *journal = journal_of(replica);
    journal->is_sure &= stream_is_connected(&journal->stream);
    if (journal->is_sure && clock_now_ms() > journal->heard_ms + TRUST_MS) {
        struct stream_state state;
        int r = stream_look(&journal->stream, &state, err);
        if (r == -EBUSY)
            return note_failure(journal, r, err);
        journal->is_sure = r == 0 && state.last == journal->last && state.messages &&
                           state.first <= journal->base.sequence;
        journal->heard_ms = clock_now_ms();
    }
    return journal->is_sure ? 0 : recover(journal, err);
}

static int handle_refusal(struct journal *journal, int code, struct error *err)
{
    if (!journal->is_sure && (!stream_is_connected(&journal->stream) || journal->is_closing))
        return note_failure(journal, code, err);
    name_stream(journal, code, err);
    if (code == -ENOSPC && clock_now_ms() >= journal->warn_after_ms) {
        log_warning("%s", err->message);
        journal->warn_after_ms = clock_now_ms() + MINUTE_MS;
    }

    /* NATS is there, so a record in doubt is voided before anyone is told that it failed. */
    struct error cause;
    int r = journal->is_sure ? 0 : recover(journal, &cause);
    if (r < 0)
        *err = cause;
    return r ?: code;
}

static int journal_end(struct replica *replica, struct error *err)
{
    struct journal *journal = journal_of(replica);
    struct depot *depot = journal->depot;
    /* An earlier transaction of the same batch has failed. */
    if (!journal->is_sure) {
        *err = journal->cause;
        struct error ignored;
        depot_seal(depot, &ignored);
        return depot_conclude(depot, journal->failure, err);
    }

    int64_t before = journal->end_offset;
    bool grows = depot->has_grown || depot->totals.bytes > depot->committed.bytes;
    int r = record_commit(journal, grows ? RECORD_GROWS : RECORD_DRAINS, err);
    journal->debt_bytes += journal->end_offset - before;
    return r < 0 ? handle_refusal(journal, r, err) : 0;
}

static void journal_hurry(struct replica *replica)
{
    journal_of(replica)->is_closing = true;
}

static void journal_free(struct replica *replica)
{
    AUTO_FREE struct journal *journal = journal_of(replica);
    stream_release(&journal->stream);
    free(journal->folder);
}

struct journal *journal_new(const struct location *location, const struct queue_options *options)
{
    struct journal *journal = xcalloc(1, sizeof *journal);
    journal->replica = (struct replica){journal_attend,       journal_end,   journal_tidy,
                                        journal_next_tidy_ms, journal_hurry, journal_free};
    stream_init(&journal->stream, location, options->capacity);
    random_fill(&journal->writer, sizeof journal->writer);

    AUTO_FREE char *unique = random_hex(sizeof journal->writer);
    journal->folder = xasprintf("%s/kaon-index-%s", fs_temporary_folder(), unique);
    AUTO_FREE char *path = xasprintf("%s/index.db", journal->folder);
    journal->depot = depot_new(path, options->capacity, options->retention_ms);
    return journal;
}
