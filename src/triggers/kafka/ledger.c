#include "triggers/kafka/ledger.h"

#include "base/alloc.h"

enum { FIRST_CAPACITY = 16 };

static int64_t *slot_of(const struct ledger *ledger, int64_t ticket)
{
    return &ledger->offsets[(size_t)ticket % ledger->capacity];
}

static void grow(struct ledger *ledger)
{
    struct ledger old = *ledger;
    ledger->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    ledger->offsets = xcalloc(ledger->capacity, sizeof *ledger->offsets);
    for (size_t i = 0; i < old.capacity; i++)
        *slot_of(ledger, old.first + (int64_t)i) = *slot_of(&old, old.first + (int64_t)i);
    free(old.offsets);
}

int64_t ledger_add(struct ledger *ledger, int64_t offset)
{
    if ((size_t)(ledger->end - ledger->first) == ledger->capacity)
        grow(ledger);
    *slot_of(ledger, ledger->end) = offset;
    ledger->next = offset + 1;
    return ledger->end++;
}

void ledger_settle(struct ledger *ledger, int64_t ticket)
{
    *slot_of(ledger, ticket) = LEDGER_UNKNOWN;
    while (ledger->first < ledger->end && *slot_of(ledger, ledger->first) == LEDGER_UNKNOWN)
        ledger->first++;
}

int64_t ledger_position(const struct ledger *ledger)
{
    return ledger->first < ledger->end ? *slot_of(ledger, ledger->first) : ledger->next;
}

void ledger_rewind(struct ledger *ledger)
{
    ledger->next = ledger_position(ledger);
    ledger->end = ledger->first;
}

void ledger_release(struct ledger *ledger)
{
    free(ledger->offsets);
    *ledger = LEDGER_EMPTY;
}
