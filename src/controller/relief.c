#include "controller/relief.h"

#include <sys/file.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/timer.h"
#include "controller/audit.h"
#include "controller/collector.h"
#include "controller/post.h"
#include "controller/relay.h"
#include "controller/reply.h"
#include "controller/transaction.h"
#include "controller/usage_keeper.h"
#include "http/drain.h"
#include "model/scale.h"
#include "trace/tracer.h"

/* However short drainTimeout is, an ordinary write has time to finish. */
#define LEAST_PATIENCE_MS (5 * SECOND_MS)

enum { BUSY_REVIEW_MS = 5, REVIEW_MS = 50 };

struct relief {
    struct controller *controller;
    struct http_server *servers[2];
    int lock; /* -1 once it has been given up */
    uv_signal_t relieved, terminate;
    struct timer *review;
    int64_t let_go_by;
    bool has_successor, is_drained;
};

int relief_take_lock(int *ret_lock, struct error *err)
{
    AUTO_CLOSE int lock = open(DATA_RUN, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
        return error_set(err, -errno, "lock the folder " DATA_RUN);
    *ret_lock = take_fd(&lock);
    return 0;
}

bool relief_divert(struct controller *controller, struct http_request *request,
                   const struct slice *body)
{
    if (!controller->relief || !controller->is_leaving)
        return false;
    audit_unmark(request);
    if (controller->relief->has_successor)
        relay_to_successor(controller, request, body);
    else
        http_respond_problem(request, 503, "the server is stopping");
    return true;
}

static void divert_waiting(const struct call *call)
{
    relief_divert(call->controller, call->request, &call->body);
}

/* A reply that waits for a slow client only reads, unless it is of the queue or the logs. */
static bool is_writing(const struct controller *controller)
{
    LIST_FOR_EACH(reply, &controller->replies, struct reply, node)
        if (reply->fetching || reply->is_leaders)
            return true;
    return transactions_are_under_way(controller->transactions) ||
           collector_is_passing(controller->collector);
}

static void let_go_if_still(struct relief *relief)
{
    struct controller *controller = relief->controller;
    if (!is_writing(controller) && usage_keeper_close(controller->usage) &&
        post_close(controller->post)) {
        transactions_close(controller->transactions);
        controller->logs = NULL;
        close_fd(&relief->lock);
    } else if (clock_now_ms() >= relief->let_go_by) {
        log_warning("some requests to the API are cut off, as they have outlasted drainTimeout");
        _exit(0);
    }
}

/* Again and again, since a request that came just in time may yet turn into a stream. */
static void review(void *arg)
{
    struct relief *relief = arg;
    replies_end_open_ended(relief->controller, divert_waiting);
    if (!relief->has_successor || clock_now_ms() >= relief->let_go_by)
        relay_cut_streams(relief->controller, NULL);
    if (relief->lock >= 0)
        let_go_if_still(relief);
    if (relief->lock < 0 && relief->is_drained) {
        audit_finish(relief->controller);
        tracer_finish();
        _exit(0);
    }
    timer_start(relief->review, relief->lock >= 0 ? BUSY_REVIEW_MS : REVIEW_MS);
}

static void on_closed(void *arg)
{
    struct relief *relief = arg;
    struct controller *controller = relief->controller;
    if (!controller->is_leaving)
        relief->let_go_by =
            clock_now_ms() + MAX(controller->role->settings.drain_timeout_ms, LEAST_PATIENCE_MS);
    controller->is_leaving = true;
    review(relief);
}

static void on_drained(void *arg)
{
    struct relief *relief = arg;
    relief->is_drained = true;
    review(relief);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct relief *relief = handle->data;
    relief->has_successor = number == ROLE_SIGNAL_RELIEVED;
    struct http_drain drain = {
        .servers = relief->servers,
        .count = ARRAY_LEN(relief->servers),
        .deadline_ms = SCALE_LONGEST_CALL_MS,
        .has_successor = relief->has_successor,
        .on_closed = on_closed,
        .on_done = on_drained,
        .arg = relief,
    };
    http_drain_start(handle->loop, &drain);
}

void relief_prepare(struct controller *controller, int lock, struct http_server *api,
                    struct http_server *local_api)
{
    uv_loop_t *loop = controller->role->loop;
    struct relief *relief = controller->relief = xmalloc(sizeof *relief);
    *relief = (struct relief){
        .controller = controller,
        .servers = {api, local_api},
        .lock = lock,
        .relieved.data = relief,
        .terminate.data = relief,
        .review = timer_new(loop, review, relief),
    };
    uv_signal_init(loop, &relief->relieved);
    uv_signal_start(&relief->relieved, on_signal, ROLE_SIGNAL_RELIEVED);
    uv_signal_init(loop, &relief->terminate);
    uv_signal_start(&relief->terminate, on_signal, SIGTERM);
}
