/* history.h: tells the server what became of a trigger's recent events.
 *
 * At most a few dozen records a second are kept of each outcome. The rest are only counted. */
#pragma once

#include "triggers/delivery/state.h"

enum history_outcome { HISTORY_SUCCEEDED, HISTORY_RETRYING, HISTORY_DEAD_LETTERED };
enum { HISTORY_OUTCOMES = HISTORY_DEAD_LETTERED + 1 };

extern const char *const history_outcome_names[HISTORY_OUTCOMES];

struct history_entry {
    enum history_outcome outcome;
    const char *event_id; /* the first, of a batch */
    int64_t count;
    const char *function;
    int64_t attempt;
    int status;
    int64_t duration_ms;
    const char *request_id, *message; /* either may be NULL */
};

/* Borrows binding. */
struct history *history_new(const struct binding *binding);

/* These accept NULL. */
void history_add(struct history *history, const struct history_entry *entry);
void history_flush(struct history *history);
void history_free(struct history *history);
