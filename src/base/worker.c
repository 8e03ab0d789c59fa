#include "base/worker.h"

#include "base/alloc.h"

struct worker {
    worker_run_fn *run;
    void *arg;
    uv_thread_t thread;
    uv_async_t has_finished;

    uv_mutex_t lock; /* guards the rest */
    uv_cond_t has_queued;
    struct list queued, finished;
    bool stopping;
};

static void move_all(struct list *from, struct list *to)
{
    while (from->first)
        list_append(to, from->first);
}

static void run_batches(void *arg)
{
    struct worker *worker = arg;
    for (;;) {
        struct list batch = {0};
        uv_mutex_lock(&worker->lock);
        while (!worker->queued.first && !worker->stopping)
            uv_cond_wait(&worker->has_queued, &worker->lock);
        move_all(&worker->queued, &batch);
        uv_mutex_unlock(&worker->lock);

        if (!batch.first)
            return;
        worker->run(worker, &batch, worker->arg);
    }
}

static void deliver(uv_async_t *handle)
{
    struct worker *worker = CONTAINER_OF(handle, struct worker, has_finished);
    struct list finished = {0};
    uv_mutex_lock(&worker->lock);
    move_all(&worker->finished, &finished);
    uv_mutex_unlock(&worker->lock);

    LIST_FOR_EACH(job, &finished, struct worker_job, node) {
        list_remove(&job->node);
        job->done(job);
    }
}

struct worker *worker_new(uv_loop_t *loop, worker_run_fn *run, void *arg)
{
    struct worker *worker = xmalloc(sizeof *worker);
    *worker = (struct worker){.run = run, .arg = arg};

    /* These fail only for want of memory, as xmalloc does. */
    if (uv_mutex_init(&worker->lock) < 0 || uv_cond_init(&worker->has_queued) < 0 ||
        uv_async_init(loop, &worker->has_finished, deliver) < 0 ||
        uv_thread_create(&worker->thread, run_batches, worker) < 0)
        abort();
    return worker;
}

void worker_submit(struct worker *worker, struct worker_job *job)
{
    uv_mutex_lock(&worker->lock);
    list_append(&worker->queued, &job->node);
    uv_mutex_unlock(&worker->lock);
    uv_cond_signal(&worker->has_queued);
}

void worker_finish(struct worker *worker, struct worker_job *job)
{
    uv_mutex_lock(&worker->lock);
    list_append(&worker->finished, &job->node);
    uv_mutex_unlock(&worker->lock);
    uv_async_send(&worker->has_finished);
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct worker, has_finished));
}

void worker_free(struct worker *worker)
{
    uv_mutex_lock(&worker->lock);
    worker->stopping = true;
    uv_mutex_unlock(&worker->lock);
    uv_cond_signal(&worker->has_queued);
    uv_thread_join(&worker->thread);

    deliver(&worker->has_finished);
    uv_cond_destroy(&worker->has_queued);
    uv_mutex_destroy(&worker->lock);
    uv_close((uv_handle_t *)&worker->has_finished, on_closed);
}
