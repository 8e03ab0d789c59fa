/* ledger.h: how far one partition may be committed.
 *
 * Kafka keeps one offset for a partition, and takes all before it as done. Records can be settled
 * out of order, as when part of a batch fails, so the position stops at the first that is not:
 *
 *     offset     40   41   44   45   46      next: 47
 *     settled   yes  yes   no  yes   no
 *                          ^ position
 *
 * Records are known by tickets, which count up by one. Offsets have gaps, and can even go back. */
#pragma once

#include "base/macros.h"

#define LEDGER_UNKNOWN ((int64_t)-1)

struct ledger {
    int64_t *offsets; /* a ring, by ticket; a settled record's is LEDGER_UNKNOWN */
    size_t capacity;
    int64_t first, end; /* the tickets of the first unsettled record, and of the next to come */
    int64_t next;       /* the offset that follows all that has been read */
};

#define LEDGER_EMPTY ((struct ledger){.next = LEDGER_UNKNOWN})

/* Returns the record's ticket. */
int64_t ledger_add(struct ledger *ledger, int64_t offset);

void ledger_settle(struct ledger *ledger, int64_t ticket);

/* The offset to commit. LEDGER_UNKNOWN until something has been read. */
int64_t ledger_position(const struct ledger *ledger);

/* Forgets everything from the position on, which is to be read again. */
void ledger_rewind(struct ledger *ledger);

void ledger_release(struct ledger *ledger);
