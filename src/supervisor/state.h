/* state.h: what the files of kaon-supervisor share. */
#pragma once

#include "base/timer.h"
#include "supervisor/release.h"
#include "supervisor/team.h"
#include "supervisor/terminal.h"
#include "supervisor/trial.h"

enum supervisor_phase { PHASE_STARTING, PHASE_UPGRADING, PHASE_SERVING, PHASE_STOPPING };

enum { SUPERVISOR_SIGNAL_COUNT = 4 };

struct supervisor {
    uv_loop_t loop;
    uv_signal_t signals[SUPERVISOR_SIGNAL_COUNT];
    char *const *argv; /* as `kaon serve` was typed */
    struct settings settings;
    struct premises premises;
    struct keeper *keeper; /* NULL once the sandboxes have been let go */
    struct crew *crew;
    struct team *team;

    /* course.c */
    enum supervisor_phase phase;
    bool is_overdue; /* its present step is */
    size_t step;
    struct timer *deadline; /* of that step */
    int64_t drained_by;     /* while stopping */
    struct error *err;
    int result;

    /* upgrade.c */
    struct release release;
    struct release previous; /* to fall back on, until the upgrade is done */
    struct release next;     /* to become, once the loop has stopped */
    struct terminal *terminal;
    struct timer *hang_up; /* runs while it is not known what a SIGHUP meant */
    struct trial *trial;
    bool heeds_terminal, is_upgrade_wanted;
    bool is_falling_back; /* to next */
};

/* Serves until it has stopped. document is from handover_receive. */
int supervisor_run(const json_t *document, char *const *argv, struct error *err);
