/* ticker.h: one cron trigger, whose ticks it puts in the built-in queue.
 *
 * Schedulers hold no lock and keep nothing. The API server stores a position for each trigger, and
 * takes a tick, or a record of missed ones, only if that moves the position forward. So any number
 * of schedulers may try for every tick, and one succeeds. */
#pragma once

#include "base/list.h"
#include "client/client.h"

/* What all tickers share. */
struct ticker_context {
    struct client *ticks, *statuses; /* apart, so that no tick waits behind a status */
    const json_t *type;
    struct list outdated; /* tickers whose status.nextRuns starts in the past, longest first */
};

struct ticker;

/* Borrows context, and copies what it needs of the trigger. */
struct ticker *ticker_new(struct ticker_context *context, const json_t *trigger);

/* Whether the trigger still has the spec that the ticker was made from. */
bool ticker_is_current(const struct ticker *ticker, const json_t *trigger);

/* The system's clock has been set, or the machine has slept. */
void ticker_note_clock_jump(struct ticker *ticker);

/* Brings status.nextRuns up to date for so many of the outdated tickers. */
void ticker_refresh_previews(struct ticker_context *context, size_t most);

/* Accepts NULL. */
void ticker_free(struct ticker *ticker);
