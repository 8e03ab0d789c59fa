/* chamber.h: the sandbox in which one step's command runs. Loop thread only. */
#pragma once

#include "builder/local/workspace.h"

struct chamber;

struct chamber_events {
    void (*on_output)(struct slice bytes, void *arg);
    /* The sandbox's first process has ended, and the chamber is gone. failure is NULL if the
     * command succeeded. Never called before a function here returns. */
    void (*on_end)(const char *failure, void *arg);
};

/* Borrows every argument until on_end. It makes the cgroup of that name; the caller removes it. */
struct chamber *chamber_start(const struct workspace *workspace, const struct step_order *order,
                              const char *cgroup, const struct chamber_events *events, void *arg);

void chamber_stop(struct chamber *chamber, const char *reason);
