/* The SQLite driver. One thread owns the depot. Of each batch of calls it answers the reads first,
 * then puts all the commits in one transaction, so that they share its fsync. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/timer.h"
#include "base/worker.h"
#include "queue/depot.h"
#include "queue/driver.h"

/* The timer does not follow the wall clock when that is set, so it looks again this often. */
#define LONGEST_SLEEP_MS MINUTE_MS
#define RETRY_MS SECOND_MS

struct sqlite_queue {
    struct queue queue;
    struct queue_options options;
    struct depot *depot;
    struct worker *worker;
    struct timer *tidy_timer;
    bool tidying;
};

enum job_type { JOB_READ, JOB_COMMIT, JOB_TIDY };

struct job {
    struct worker_job work;
    enum job_type type;
    struct queue_query query;
    struct queue_write *writes;
    size_t write_count;

    struct queue_result result;
    queue_done_fn *done;
    void *arg;
};

/* From the thread to the loop, after each commit. */
struct notice {
    struct worker_job work;
    struct sqlite_queue *queue;
    struct map changes;
    int64_t next_tidy_ms;
};

static void free_notice(struct notice *notice)
{
    MAP_FOR_EACH(entry, &notice->changes)
        free(entry->value);
    map_release(&notice->changes);
    free(notice);
}

static void on_notice(struct worker_job *work)
{
    struct notice *notice = CONTAINER_OF(work, struct notice, work);
    struct sqlite_queue *queue = notice->queue;
    MAP_FOR_EACH(entry, &notice->changes)
        queue->options.on_change(entry->value, queue->options.arg);

    int64_t sleep_ms = notice->next_tidy_ms - clock_wall_ms();
    if (notice->next_tidy_ms != INT64_MAX)
        timer_start_by(queue->tidy_timer, CLAMP(sleep_ms, 0, LONGEST_SLEEP_MS));
    free_notice(notice);
}

/* On the thread */

static void finish_all(struct worker *worker, struct list *jobs, int code, const struct error *err)
{
    LIST_FOR_EACH(job, jobs, struct job, work.node) {
        job->result.code = code;
        if (code < 0)
            job->result.error = *err;
        worker_finish(worker, &job->work);
    }
}

static int commit_together(struct sqlite_queue *queue, struct list *jobs, bool may_grow,
                           struct error *err)
{
    struct notice *notice = xmalloc(sizeof *notice);
    *notice = (struct notice){.work.done = on_notice, .queue = queue};

    depot_begin(queue->depot, may_grow, &notice->changes);
    LIST_FOR_EACH(job, jobs, struct job, work.node) {
        if (job->type == JOB_TIDY)
            depot_tidy(queue->depot);
        for (size_t i = 0; i < job->write_count; i++)
            depot_apply(queue->depot, &job->writes[i]);
    }
    int r = depot_end(queue->depot, err);
    if (r < 0) {
        free_notice(notice);
        return r;
    }
    notice->next_tidy_ms = depot_next_tidy_ms(queue->depot);
    worker_finish(queue->worker, &notice->work);
    return 0;
}

/* On a full disk, what drains the queue must not fail with what fills it. */
static void commit_apart(struct sqlite_queue *queue, struct list *jobs)
{
    while (jobs->first) {
        struct list alone = {0};
        struct error err;
        list_append(&alone, jobs->first);
        finish_all(queue->worker, &alone, commit_together(queue, &alone, false, &err), &err);
    }
}

static void run_batch(struct worker *worker, struct list *batch, void *arg)
{
    struct sqlite_queue *queue = arg;
    struct error err;
    int r = depot_connect(queue->depot, &err);
    if (r < 0) {
        finish_all(worker, batch, r, &err);
        return;
    }

    LIST_FOR_EACH(job, batch, struct job, work.node) {
        if (job->type == JOB_READ) {
            depot_read(queue->depot, &job->query, &job->result);
            worker_finish(worker, &job->work);
        }
    }
    r = batch->first ? commit_together(queue, batch, true, &err) : 0;
    if (r == -ENOSPC)
        commit_apart(queue, batch);
    else
        finish_all(worker, batch, r, &err);
}

/* On the loop */

static void on_job_done(struct worker_job *work)
{
    AUTO_FREE struct job *job = CONTAINER_OF(work, struct job, work);
    job->done(&job->result, job->arg);
    queue_result_release(&job->result);
}

static struct job *new_job(enum job_type type, queue_done_fn *done, void *arg)
{
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){.work.done = on_job_done, .type = type, .done = done, .arg = arg};
    return job;
}

static void on_tidied(struct queue_result *result, void *arg)
{
    struct sqlite_queue *queue = arg;
    queue->tidying = false;
    if (result->code < 0)
        timer_start(queue->tidy_timer, RETRY_MS);
}

static void start_tidying(void *arg)
{
    struct sqlite_queue *queue = arg;
    if (!queue->tidying)
        worker_submit(queue->worker, &new_job(JOB_TIDY, on_tidied, queue)->work);
    queue->tidying = true;
}

static void sqlite_read(struct queue *base, const struct queue_query *query, queue_done_fn *done,
                        void *arg)
{
    struct job *job = new_job(JOB_READ, done, arg);
    job->query = *query;
    worker_submit(CONTAINER_OF(base, struct sqlite_queue, queue)->worker, &job->work);
}

static void sqlite_commit(struct queue *base, struct queue_write *writes, size_t count,
                          queue_done_fn *done, void *arg)
{
    struct job *job = new_job(JOB_COMMIT, done, arg);
    job->writes = writes;
    job->write_count = count;
    worker_submit(CONTAINER_OF(base, struct sqlite_queue, queue)->worker, &job->work);
}

static void sqlite_close(struct queue *base)
{
    AUTO_FREE struct sqlite_queue *queue = CONTAINER_OF(base, struct sqlite_queue, queue);
    worker_free(queue->worker);
    timer_free(queue->tidy_timer);
    depot_free(queue->depot);
}

static bool sqlite_exists(const char *location)
{
    return access(location, F_OK) == 0;
}

static struct queue *sqlite_open(uv_loop_t *loop, const char *location,
                                 const struct queue_options *options)
{
    struct sqlite_queue *queue = xmalloc(sizeof *queue);
    *queue = (struct sqlite_queue){
        .queue.driver = &queue_sqlite,
        .options = *options,
        .depot = depot_new(location, options->capacity, options->retention_ms),
        .tidy_timer = timer_new(loop, start_tidying, queue),
    };
    queue->worker = worker_new(loop, run_batch, queue);
    start_tidying(queue);
    return &queue->queue;
}

const struct queue_driver queue_sqlite = {
    .scheme = "sqlite",
    .exists = sqlite_exists,
    .open = sqlite_open,
    .read = sqlite_read,
    .commit = sqlite_commit,
    .close = sqlite_close,
};
