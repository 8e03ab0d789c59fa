/* job.h: one event, or one batch, from its first call to its last.
 *
 *   claiming ──► calling ──► succeeded, or out of attempts ──► errand.h
 *                 ▲   │
 *                due ◄┴─ resting
 *
 * It counts against its lane's concurrency while it is claiming or calling. */
#pragma once

#include "triggers/delivery/lane.h"

/* Takes the parcels out of the list. */
void job_start(struct lane *lane, struct list *parcels);

/* Calls again for the first of the lane's due jobs. */
void job_repeat_first(struct lane *lane);

/* For when the backoff has changed. Ends each rest by when the new one would have. */
void job_shorten_rests(struct lane *lane);

/* An origin's answer to claim. If it is no, the parcel leaves its lane and is the origin's again.
 */
void job_claimed(struct parcel *parcel, bool granted);

/* Lets go of the recalled parcels in jobs that are between attempts. */
void job_drop_recalled(struct lane *lane);
