#include "base/work.h"

#include "base/alloc.h"

struct work {
    uv_work_t request;
    void (*run)(void *arg);
    void (*done)(void *arg);
    void *arg;
};

static void on_thread(uv_work_t *request)
{
    struct work *work = CONTAINER_OF(request, struct work, request);
    work->run(work->arg);
}

static void on_loop(uv_work_t *request, int status)
{
    (void)status;
    AUTO_FREE struct work *work = CONTAINER_OF(request, struct work, request);
    if (work->done)
        work->done(work->arg);
}

void work_submit(uv_loop_t *loop, void (*run)(void *arg), void (*done)(void *arg), void *arg)
{
    struct work *work = xmalloc(sizeof *work);
    *work = (struct work){.run = run, .done = done, .arg = arg};
    uv_queue_work(loop, &work->request, on_thread, on_loop);
}
