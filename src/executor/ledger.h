/* ledger.h: the memory that containers really use, as against what they are limited to. */
#pragma once

#include "executor/state.h"

struct ledger {
    struct executor *executor;
    int64_t limit;
    int64_t used;    /* by cells and forks; the pools come on top */
    int64_t leaving; /* the part of that which has been told to go */
    int64_t frozen_bytes;

    struct list frozen; /* cells */
    struct list
        active; /* workloads with instances or loads, which are measured from time to time */
};

enum { LEDGER_PERIOD_MS = 250 };

/* For a workload that has not been seen to run. */
#define LEDGER_GUESSED_CELL_BYTES (8 * MIB)

struct ledger *ledger_new(struct executor *executor);

int64_t ledger_in_use(const struct ledger *ledger);
int64_t ledger_charge_of(const struct instance *instance);

/* What the workload's next fork or load is likely to take. */
int64_t ledger_expected_fork(const struct workload *workload);
int64_t ledger_expected_load(const struct workload *workload);

void ledger_measure(struct workload *workload);

/* Measures the workloads that are due. Returns when to call it again, or 0 for no need. */
int64_t ledger_measure_due(struct ledger *ledger);

/* Measures a cell with no instance at work. Once it has loaded, that is what its like will take. */
void ledger_weigh_cell(struct cell *cell);

void ledger_add_cell(struct cell *cell);
void ledger_add_frozen(struct cell *cell);
void ledger_mark_leaving(struct cell *cell);
void ledger_remove_cell(struct cell *cell);
void ledger_add_instance(struct instance *instance);
void ledger_remove_instance(struct instance *instance);

static inline bool ledger_is_frozen(const struct cell *cell)
{
    return cell->budget.frozen.owner != NULL;
}
