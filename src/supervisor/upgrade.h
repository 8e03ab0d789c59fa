/* upgrade.h: how the supervisor becomes that of another release.
 *
 *   SIGHUP ──► trial ──► exec ──► the roles are replaced (course.c) ──► done
 *                │                   │ one does not start
 *                ▼                   ▼
 *           nothing changes       exec of the previous release, which replaces them again */
#pragma once

#include "supervisor/state.h"

void upgrade_on_sighup(struct supervisor *supervisor);

/* For supervisor->hang_up. */
void upgrade_on_hang_up_due(void *arg);

/* For a server that is neither starting nor upgrading. A SIGHUP from then has waited for this. */
void upgrade_try_if_wanted(struct supervisor *supervisor);

/* A child has been reaped, which may or may not be the trial. */
void upgrade_note_exit(struct supervisor *supervisor, pid_t pid, int status);

/* False if there is no release to go back to. */
bool upgrade_fall_back(struct supervisor *supervisor, const char *reason);

/* Whether the loop has been stopped for upgrade_exec, which returns only if it fails. */
bool upgrade_is_imminent(const struct supervisor *supervisor);
void upgrade_exec(struct supervisor *supervisor);

/* Every role is of this release now. */
void upgrade_conclude(struct supervisor *supervisor);

void upgrade_cancel(struct supervisor *supervisor);
