/* job.h: one cron trigger, whose ticks it puts in the built-in queue.
 *
 * Schedulers hold no lock and keep nothing. The API server stores a position for each trigger, and
 * takes a tick, or a record of missed ones, only if that moves the position forward. So any number
 * of schedulers may try for every tick, and one succeeds. */
#pragma once

#include "base/list.h"
#include "client/client.h"

/* What all jobs share. */
struct job_context {
    struct client *ticks, *statuses; /* apart, so that no tick waits behind a status */
    const json_t *type;
    struct list outdated; /* jobs whose status.nextRuns starts in the past, longest first */
};

struct job;

/* Borrows context, and copies what it needs of the trigger. */
struct job *job_new(struct job_context *context, const json_t *trigger);

/* Whether the trigger still has the spec that the job was made from. */
bool job_is_current(const struct job *job, const json_t *trigger);

/* The system's clock has been set, or the machine has slept. */
void job_note_clock_jump(struct job *job);

/* Brings status.nextRuns up to date for so many of the outdated jobs. */
void job_refresh_previews(struct job_context *context, size_t most);

/* Accepts NULL. */
void job_free(struct job *job);
