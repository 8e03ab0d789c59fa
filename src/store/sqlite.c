/* The SQLite driver. One thread owns the database. Of each batch of calls it answers the reads
 * first, then puts all the commits in one transaction, so that they share its fsync. */
#include "base/alloc.h"
#include "base/timer.h"
#include "base/worker.h"
#include "store/database.h"
#include "store/driver.h"

enum { EXPIRY_RETRY_MS = 1000 };

struct sqlite_store {
    struct store store;
    uv_loop_t *loop;
    struct database *database;
    struct worker *worker;
    struct list waiting;  /* watches that have seen everything */
    struct timer *expiry; /* due no later than the next lease; NULL until there is one */
    bool closing;
};

enum job_type { JOB_READ, JOB_WATCH, JOB_COMMIT, JOB_LEASE, JOB_EXPIRE };

struct job {
    struct worker_job work;
    struct sqlite_store *owner;
    enum job_type type;
    struct store_range range;
    struct store_watch watch;
    struct store_commit *commit;
    struct store_lease *lease;
    char *key, *from; /* what range or watch points to */
    int64_t next_expiry_ms;

    struct store_result result;
    store_done_fn *done;
    void *arg;
};

static bool is_query(const struct job *job)
{
    return job->type == JOB_READ || job->type == JOB_WATCH;
}

static void run_query(struct database *database, struct job *job)
{
    struct store_result *result = &job->result;
    if (job->type == JOB_READ)
        result->code = database_read(database, &job->range, &result->page, &result->error);
    else
        result->code = database_changes(database, &job->watch, &result->page, &result->error);
}

static int run_write(struct database *database, struct job *job)
{
    struct store_result *result = &job->result;
    if (job->type == JOB_LEASE)
        return database_lease(database, job->lease, &result->page, &result->error);
    if (job->type == JOB_EXPIRE)
        return database_expire(database, &job->next_expiry_ms, &result->error);
    return database_apply(database, job->commit, &result->page.revision, &result->error);
}

static int commit_together(struct database *database, struct list *jobs, struct error *err)
{
    int r = database_begin(database, err);
    if (r < 0)
        return r;

    LIST_FOR_EACH(job, jobs, struct job, work.node) {
        struct store_result *result = &job->result;
        result->code = run_write(database, job);
        if (result->code < 0 && result->code != -ESTALE && result->code != -EBUSY) {
            *err = result->error;
            return result->code;
        }
    }
    return database_end(database, err);
}

static void run_batch(struct worker *worker, struct list *batch, void *arg)
{
    struct database *database = arg;
    LIST_FOR_EACH(job, batch, struct job, work.node) {
        if (is_query(job)) {
            run_query(database, job);
            worker_finish(worker, &job->work);
        }
    }
    if (!batch->first)
        return;

    struct store_result whole = {0};
    whole.code = commit_together(database, batch, &whole.error);
    if (whole.code < 0)
        database_abandon(database);
    LIST_FOR_EACH(job, batch, struct job, work.node) {
        if (whole.code < 0) {
            store_page_release(&job->result.page);
            job->result = whole;
        }
        worker_finish(worker, &job->work);
    }
}

static void finish(struct job *job)
{
    if (job->done)
        job->done(&job->result, job->arg);
    store_page_release(&job->result.page);
    free(job->commit);
    free(job->lease);
    free(job->key);
    free(job->from);
    free(job);
}

static void on_expiry(void *arg);

static void expire_by(struct sqlite_store *store, int64_t delay_ms)
{
    if (store->closing || delay_ms < 0)
        return;
    if (!store->expiry)
        store->expiry = timer_new(store->loop, on_expiry, store);
    timer_start_by(store->expiry, delay_ms);
}

/* Jobs come back in the order in which they ran, so a watch is waiting here before any commit that
 * it missed comes to wake it. */
static void on_job_done(struct worker_job *work)
{
    struct job *job = CONTAINER_OF(work, struct job, work);
    struct sqlite_store *store = job->owner;
    bool succeeded = job->result.code == 0;

    if (succeeded && job->watch.wait && job->result.page.revision == job->watch.after) {
        list_append(&store->waiting, &work->node);
        return;
    }
    if (succeeded && !is_query(job) && !store->closing) {
        LIST_FOR_EACH(watch, &store->waiting, struct worker_job, node)
            worker_submit(store->worker, watch);
    }
    if (job->type == JOB_LEASE && succeeded)
        expire_by(store, job->lease->ttl_ms);
    if (job->type == JOB_EXPIRE)
        expire_by(store, succeeded ? job->next_expiry_ms : EXPIRY_RETRY_MS);
    finish(job);
}

static struct job *new_job(struct store *store, enum job_type type, store_done_fn *done, void *arg)
{
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){
        .work.done = on_job_done,
        .owner = CONTAINER_OF(store, struct sqlite_store, store),
        .type = type,
        .done = done,
        .arg = arg,
    };
    return job;
}

static void sqlite_read(struct store *store, const struct store_range *range, store_done_fn *done,
                        void *arg)
{
    struct job *job = new_job(store, JOB_READ, done, arg);
    job->key = xstrdup(range->key);
    job->from = range->from ? xstrdup(range->from) : NULL;
    job->range = (struct store_range){job->key, range->prefix, job->from, range->limit};
    worker_submit(job->owner->worker, &job->work);
}

static void sqlite_watch(struct store *store, const struct store_watch *watch, store_done_fn *done,
                         void *arg)
{
    struct job *job = new_job(store, JOB_WATCH, done, arg);
    job->key = xstrdup(watch->prefix);
    job->watch = (struct store_watch){job->key, watch->after, watch->wait};
    worker_submit(job->owner->worker, &job->work);
}

static void sqlite_commit(struct store *store, const struct store_commit *commit,
                          store_done_fn *done, void *arg)
{
    struct job *job = new_job(store, JOB_COMMIT, done, arg);
    job->commit = store_commit_copy(commit);
    worker_submit(job->owner->worker, &job->work);
}

static void sqlite_lease(struct store *store, const struct store_lease *lease, store_done_fn *done,
                         void *arg)
{
    struct job *job = new_job(store, JOB_LEASE, done, arg);
    job->lease = store_lease_copy(lease);
    worker_submit(job->owner->worker, &job->work);
}

static void on_expiry(void *arg)
{
    struct sqlite_store *store = arg;
    worker_submit(store->worker, &new_job(&store->store, JOB_EXPIRE, NULL, NULL)->work);
}

static void sqlite_close(struct store *base)
{
    AUTO_FREE struct sqlite_store *store = CONTAINER_OF(base, struct sqlite_store, store);
    store->closing = true;
    timer_free(store->expiry);
    worker_free(store->worker);

    LIST_FOR_EACH(job, &store->waiting, struct job, work.node) {
        list_remove(&job->work.node);
        job->result.code = error_say(&job->result.error, -ECANCELED, "the store was closed");
        finish(job);
    }
    database_close(store->database);
}

static int sqlite_open(uv_loop_t *loop, const char *location, const struct store_options *options,
                       struct store **ret, struct error *err)
{
    struct database *database;
    int r = database_open(location, options, &database, err);
    if (r < 0)
        return r;

    struct sqlite_store *store = xmalloc(sizeof *store);
    *store = (struct sqlite_store){
        .store.driver = &store_sqlite,
        .loop = loop,
        .database = database,
        .worker = worker_new(loop, run_batch, database),
    };
    if (database_has_leases(database))
        expire_by(store, 0);
    *ret = &store->store;
    return 0;
}

const struct store_driver store_sqlite = {
    .scheme = "sqlite",
    .open = sqlite_open,
    .read = sqlite_read,
    .watch = sqlite_watch,
    .commit = sqlite_commit,
    .lease = sqlite_lease,
    .close = sqlite_close,
};
