/* budget.h: shares the machine's memory and CPUs among workloads.
 *
 * Memory is counted as it is really used, not as it is limited. To make room, frozen containers go
 * first, then the pools, then idle instances, and last the instances of a workload that has far
 * more than the one that asks. Loads take turns, so that a crowd of them does not make each one
 * slow. */
#pragma once

#include "executor/state.h"

struct budget *budget_new(struct executor *executor);

enum budget_start {
    BUDGET_THAW,
    BUDGET_FORK,
    BUDGET_LOAD,
    BUDGET_BACKGROUND_LOAD, /* no call waits for it */
};

/* Whether the workload may make this start now. If not, it is touched when it should ask again. */
bool budget_admit(struct workload *workload, enum budget_start start);

/* Gives up the workload's place in line. It keeps one only by being refused again in each
 * reconcile. */
void budget_withdraw(struct workload *workload);
void budget_withdraw_unless_refused(struct workload *workload);

/* When the start that is being made was first asked for. */
int64_t budget_wanted_since(const struct workload *workload);

bool budget_is_starved(const struct workload *workload);
bool budget_pools_may_grow(const struct budget *budget, int64_t bytes);

/* Bookkeeping, as cells and instances come and go. */
void budget_add_cell(struct cell *cell);
void budget_end_load(struct cell *cell);
void budget_add_frozen(struct cell *cell);
void budget_weigh_frozen(struct cell *cell);
void budget_mark_leaving(struct cell *cell);
void budget_remove_cell(struct cell *cell);
void budget_add_instance(struct instance *instance);
void budget_remove_instance(struct instance *instance);

static inline bool budget_is_frozen(const struct cell *cell)
{
    return cell->budget.frozen.owner != NULL;
}

/* Returns {budgetBytes, usedBytes}. */
json_t *budget_describe(const struct budget *budget);
