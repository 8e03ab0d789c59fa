/* budget.h: decides when a workload may start something, so that the machine's memory and CPUs are
 * shared fairly. It counts with the ledger, makes room by eviction, and has loads take turns. */
#pragma once

#include "executor/ledger.h"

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

/* Whether the pools may grow by that much now. */
bool budget_make_room_for_pool(struct budget *budget, int64_t bytes);

/* Bookkeeping, as cells and instances come and go. */
void budget_add_cell(struct cell *cell);
void budget_end_load(struct cell *cell);
void budget_add_frozen(struct cell *cell);
void budget_weigh_frozen(struct cell *cell);
void budget_mark_leaving(struct cell *cell);
void budget_remove_cell(struct cell *cell);
void budget_add_instance(struct instance *instance);
void budget_remove_instance(struct instance *instance);
