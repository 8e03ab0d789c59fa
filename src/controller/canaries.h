/* canaries.h: the rules for a Function's status.canary. Each takes the draft of a Function, and
 * may change its status. */
#pragma once

#include "controller/edit.h"

/* The function has a new latest revision, which ends any canary before it. It is one itself if the
 * spec asks for that and there is a revision to compare it with, unless it is a rollback's. */
void canaries_note_revision(json_t *function, bool is_rollback);

/* The function is written with no new revision. is_retry if the latest is to be loaded again. */
void canaries_note_spec(json_t *function, bool is_retry);

/* The executor's patch has been merged into the function. Undoes what it said of a canary that has
 * ended meanwhile, and keeps readyRevision and the canary in step. */
void canaries_note_report(const json_t *old, json_t *function);

/* Such a patch has been stored. Puts it in the audit log if it moved calls between revisions. */
void canaries_audit_report(const struct edit *edit);

/* Sets the status as the operator asks. -ESTALE, with the fault filled, if it cannot be. */
int canaries_promote(struct edit *edit, json_t *function);
int canaries_abort(struct edit *edit, json_t *function);
