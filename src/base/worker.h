/* worker.h: a thread of its own for blocking jobs that must keep their order.
 *
 * The thread takes whatever has queued up while it was busy as one batch, so that jobs can share a
 * cost such as an fsync. From submit to done, the loop thread must leave a job alone. */
#pragma once

#include <uv.h>

#include "base/list.h"

struct worker;

/* A member of the caller's own job. */
struct worker_job {
    struct list_node node;
    void (*done)(struct worker_job *job); /* on the loop, in the order of finishing */
};

/* On the thread. It must pass every job of the batch to worker_finish. */
typedef void worker_run_fn(struct worker *worker, struct list *batch, void *arg);

struct worker *worker_new(uv_loop_t *loop, worker_run_fn *run, void *arg);

/* The caller bounds how many jobs it has outstanding. The thread may put a job of its batch back in
 * line with this, in place of worker_finish. */
void worker_submit(struct worker *worker, struct worker_job *job);

/* Worker thread. Takes the job out of its batch and hands it back to the loop. */
void worker_finish(struct worker *worker, struct worker_job *job);

/* Blocks until every job has run and had its done, which must submit no more. */
void worker_free(struct worker *worker);
