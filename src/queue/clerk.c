/* Of each batch of calls the thread answers the reads first, then puts all the commits in one
 * transaction, so that they share its fsync, or its trip to a replica. */
#include "queue/clerk.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/timer.h"
#include "base/worker.h"

/* The timer does not follow the wall clock when that is set, so it looks again this often. */
#define LONGEST_SLEEP_MS MINUTE_MS
#define RETRY_MS SECOND_MS

struct clerk {
    struct queue queue;
    struct queue_options options;
    struct depot *depot;
    struct replica *replica;
    struct worker *worker;
    struct timer *tidy_timer;
    size_t pending_jobs;
    bool tidying, is_fenced;
};

enum job_type { JOB_READ, JOB_COMMIT, JOB_TIDY, JOB_EXPORT, JOB_IMPORT };

struct job {
    struct worker_job work;
    struct clerk *clerk;
    enum job_type type;
    struct queue_query query;
    struct queue_write *writes;
    size_t write_count;
    struct depot_export *export;
    char *path; /* to import */

    struct queue_result result;
    queue_done_fn *done;
    void *arg;
};

/* From the thread to the loop, after each commit. */
struct notice {
    struct worker_job work;
    struct clerk *clerk;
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
    struct clerk *clerk = notice->clerk;
    MAP_FOR_EACH(entry, &notice->changes)
        clerk->options.on_change(entry->value, clerk->options.arg);

    int64_t sleep_ms = notice->next_tidy_ms - clock_wall_ms();
    if (notice->next_tidy_ms != INT64_MAX)
        timer_start_by(clerk->tidy_timer, CLAMP(sleep_ms, 0, LONGEST_SLEEP_MS));
    free_notice(notice);
}

/* On the thread */

static void finish(struct job *job, int code)
{
    job->result.code = code;
    worker_finish(job->clerk->worker, &job->work);
}

static void finish_all(struct list *jobs, int code, const struct error *err)
{
    LIST_FOR_EACH(job, jobs, struct job, work.node) {
        if (code < 0)
            job->result.error = *err;
        if (job->export)
            depot_export_free(take_ptr(&job->export));
        finish(job, code);
    }
}

static int commit_together(struct clerk *clerk, struct list *jobs, bool may_grow, struct error *err)
{
    struct replica *replica = clerk->replica;
    struct notice *notice = xmalloc(sizeof *notice);
    *notice = (struct notice){.work.done = on_notice, .clerk = clerk};

    depot_begin(clerk->depot, may_grow, &notice->changes);
    LIST_FOR_EACH(job, jobs, struct job, work.node) {
        if (job->type == JOB_TIDY)
            depot_tidy(clerk->depot);
        if (job->type == JOB_IMPORT)
            depot_import(clerk->depot);
        for (size_t i = 0; i < job->write_count; i++)
            depot_apply(clerk->depot, &job->writes[i]);
    }
    int r = replica ? replica->end(replica, err) : depot_end(clerk->depot, err);
    if (r < 0) {
        free_notice(notice);
        return r;
    }
    notice->next_tidy_ms = depot_next_tidy_ms(clerk->depot);
    if (replica)
        notice->next_tidy_ms = MIN(notice->next_tidy_ms, replica->next_tidy_ms(replica));
    worker_finish(clerk->worker, &notice->work);
    return 0;
}

/* On a full disk, what drains the queue must not fail with what fills it. */
static void commit_apart(struct clerk *clerk, struct list *jobs)
{
    while (jobs->first) {
        struct list alone = {0};
        struct error err;
        list_append(&alone, jobs->first);
        finish_all(&alone, commit_together(clerk, &alone, false, &err), &err);
    }
}

static void commit(struct clerk *clerk, struct list *jobs)
{
    struct error err;
    int r = jobs->first ? commit_together(clerk, jobs, true, &err) : 0;
    if (r == -ENOSPC)
        commit_apart(clerk, jobs);
    else
        finish_all(jobs, r, &err);
}

static void import(struct clerk *clerk, struct job *job)
{
    struct list alone = {0};
    struct error err;
    list_append(&alone, &job->work.node);
    int r = depot_attach(clerk->depot, job->path, &err);
    if (r == 0) {
        r = commit_together(clerk, &alone, true, &err);
        depot_detach(clerk->depot);
    }
    finish_all(&alone, r, &err);
}

/* Each step goes to the back of the line. */
static void export(struct clerk *clerk, struct job *job)
{
    int r = depot_export_step(job->export, &job->result.error);
    if (r == -EAGAIN) {
        worker_submit(clerk->worker, &job->work);
        return;
    }
    depot_export_free(take_ptr(&job->export));
    finish(job, r);
}

static void serve(struct clerk *clerk, struct list *batch)
{
    struct list commits = {0};
    LIST_FOR_EACH(job, batch, struct job, work.node) {
        if (job->type == JOB_READ) {
            depot_read(clerk->depot, &job->query, &job->result);
            finish(job, job->result.code);
        } else if (job->type == JOB_EXPORT) {
            export(clerk, job);
        } else if (job->type == JOB_IMPORT) {
            commit(clerk, &commits);
            import(clerk, job);
        } else {
            list_append(&commits, &job->work.node);
        }
    }
    commit(clerk, &commits);
}

static void run_batch(struct worker *worker, struct list *batch, void *arg)
{
    (void)worker;
    struct clerk *clerk = arg;
    struct replica *replica = clerk->replica;
    struct error err;
    int r = replica ? replica->attend(replica, &err) : depot_connect(clerk->depot, &err);
    if (r < 0) {
        finish_all(batch, r, &err);
        return;
    }
    serve(clerk, batch);
    if (replica)
        replica->tidy(replica);
}

/* On the loop */

static void note_failure(struct clerk *clerk, struct queue_result *result)
{
    if (result->code != -ESTALE) {
        /* So that what a replica has left in doubt is settled even if no other call comes. */
        if (result->code == -EBUSY)
            timer_start_by(clerk->tidy_timer, RETRY_MS);
        return;
    }
    /* To a caller this is no conflict: the queue is to be had, elsewhere. */
    result->code = -EBUSY;
    if (!clerk->is_fenced && clerk->options.on_fenced)
        clerk->options.on_fenced(clerk->options.arg);
    clerk->is_fenced = true;
}

static void on_job_done(struct worker_job *work)
{
    AUTO_FREE struct job *job = CONTAINER_OF(work, struct job, work);
    job->clerk->pending_jobs--;
    if (job->clerk->replica)
        note_failure(job->clerk, &job->result);
    job->done(&job->result, job->arg);
    queue_result_release(&job->result);
    free(job->path);
}

static struct job *new_job(struct queue *queue, enum job_type type, queue_done_fn *done, void *arg)
{
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){
        .work.done = on_job_done,
        .clerk = CONTAINER_OF(queue, struct clerk, queue),
        .type = type,
        .done = done,
        .arg = arg,
    };
    return job;
}

static void submit(struct job *job)
{
    job->clerk->pending_jobs++;
    worker_submit(job->clerk->worker, &job->work);
}

static void on_tidied(struct queue_result *result, void *arg)
{
    struct clerk *clerk = arg;
    clerk->tidying = false;
    if (result->code < 0 && !clerk->is_fenced)
        timer_start(clerk->tidy_timer, RETRY_MS);
}

static void start_tidying(void *arg)
{
    struct clerk *clerk = arg;
    if (!clerk->tidying)
        submit(new_job(&clerk->queue, JOB_TIDY, on_tidied, clerk));
    clerk->tidying = true;
}

static void clerk_read(struct queue *queue, const struct queue_query *query, queue_done_fn *done,
                       void *arg)
{
    struct job *job = new_job(queue, JOB_READ, done, arg);
    job->query = *query;
    submit(job);
}

static void clerk_commit(struct queue *queue, struct queue_write *writes, size_t count,
                         queue_done_fn *done, void *arg)
{
    struct job *job = new_job(queue, JOB_COMMIT, done, arg);
    job->writes = writes;
    job->write_count = count;
    submit(job);
}

static void clerk_export(struct queue *queue, const char *path, queue_done_fn *done, void *arg)
{
    struct job *job = new_job(queue, JOB_EXPORT, done, arg);
    job->export = depot_export_new(job->clerk->depot, path);
    submit(job);
}

static void clerk_import(struct queue *queue, const char *path, queue_done_fn *done, void *arg)
{
    struct job *job = new_job(queue, JOB_IMPORT, done, arg);
    job->path = xstrdup(path);
    submit(job);
}

static bool clerk_wind_down(struct queue *queue)
{
    struct clerk *clerk = CONTAINER_OF(queue, struct clerk, queue);
    if (clerk->replica)
        clerk->replica->hurry(clerk->replica);
    return clerk->pending_jobs == 0;
}

static void clerk_close(struct queue *queue)
{
    AUTO_FREE struct clerk *clerk = CONTAINER_OF(queue, struct clerk, queue);
    clerk_wind_down(queue);
    worker_free(clerk->worker);
    timer_free(clerk->tidy_timer);
    if (clerk->replica)
        clerk->replica->free(clerk->replica);
    depot_free(clerk->depot);
}

struct queue *clerk_open(uv_loop_t *loop, const struct queue_options *options, struct depot *depot,
                         struct replica *replica)
{
    static const struct queue_calls calls = {clerk_read,   clerk_commit,    clerk_export,
                                             clerk_import, clerk_wind_down, clerk_close};
    struct clerk *clerk = xmalloc(sizeof *clerk);
    *clerk = (struct clerk){
        .queue.calls = &calls,
        .options = *options,
        .depot = depot,
        .replica = replica,
        .tidy_timer = timer_new(loop, start_tidying, clerk),
    };
    clerk->worker = worker_new(loop, run_batch, clerk);
    start_tidying(clerk);
    return &clerk->queue;
}
