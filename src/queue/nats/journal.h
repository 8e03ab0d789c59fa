/* journal.h: the queue as a log of rows in a stream. On the clerk's thread.
 *
 *     trimmed      base                                  committed   last
 *        ▼          ▼                                        ▼        ▼
 *        ┌──────────┬──────┬──────────────┬───────┬──────────┬╌╌╌╌╌╌╌╌┐
 *        │ all dead │ ·█·· │ ··█···█····· │ claim │ █·██·███ │  torn  ╎     █ a row's latest entry
 *        └──────────┴──┬───┴──────────────┴───────┴──────────┴╌╌╌╌╌╌╌╌┘
 *                      └───────── put again, when the log is mostly dead ─────────►
 *
 * Each transaction of the depot is appended as a record of the rows that it touched (frame.h), and
 * commits only once JetStream has that. Every message names the one that it must follow, so a
 * writer can add nothing after another's claim, and nothing twice.
 *
 * There is no snapshot to stop for. Events mostly die in the order of their birth, so the base
 * moves on by itself, and the few rows that hold it back are put again, a slice at a time. */
#pragma once

#include <stdatomic.h>

#include "queue/clerk.h"
#include "queue/depot_rows.h"
#include "queue/nats/places.h"
#include "queue/nats/stream.h"

struct journal {
    struct replica replica;
    struct stream stream;
    struct depot *depot; /* the clerk's */
    char *folder;        /* of the depot, for as long as it takes to open it */
    uint64_t writer;
    atomic_bool is_closing; /* set by the loop */

    bool has_claimed, has_index;
    bool is_sure;      /* that the stream ends at last, and that the index is what it says */
    bool must_rewrite; /* the stream has lost some of what it acknowledged */
    int64_t last, committed;
    struct place base, old_base; /* as it is, and as it was at old_base_ms */
    int64_t old_base_ms;
    int64_t trimmed_offset, end_offset;
    int64_t live_bytes; /* of the latest entries */
    int64_t debt_bytes; /* appended since the last tidying */
    int64_t heard_ms, tidy_after_ms, warn_after_ms;

    /* While this stands, calls fail without trying. */
    int failure;
    struct error cause;
    int64_t retry_ms;
};

/* Takes the location. Touches neither files nor the network yet. */
struct journal *journal_new(const struct location *location, const struct queue_options *options);

/* record.c */

/* What a record is for. Each may fill more of the stream than those before it, so that a full one
 * can still be drained, cleaned and taken over. */
enum record_purpose {
    RECORD_GROWS,
    RECORD_DRAINS,
    RECORD_CLEANS,
    RECORD_SETTLES, /* is written even if empty, to void whatever is in doubt */
};

/* Ends the depot's transaction, which commits only if the stream has taken it. Clears is_sure if
 * the stream may have a record that the depot has not. */
int record_commit(struct journal *journal, enum record_purpose purpose, struct error *err);

/* replay.c */

/* Fills the empty depot from the messages between base and last. */
int replay(struct journal *journal, struct error *err);
