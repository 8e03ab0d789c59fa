#include "trace/exporter.h"

#include <uv.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "trace/otlp.h"

enum {
    FULL_BATCH = 256 * KIB, /* goes at once */
    MOST_WAITING = 3 * MIB, /* beside the batch that is being sent */
    GATHER_MS = 500,
    FIRST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 30 * SECOND_MS,
    FINISH_MS = SECOND_MS,
    COMPLAINT_PAUSE_MS = MINUTE_MS,
};

struct batch {
    struct buffer spans;
    int64_t count;
};

struct exporter {
    uv_mutex_t lock;
    uv_cond_t changed;
    struct batch waiting;
    int64_t dropped; /* and not yet reported */
    bool has_thread, is_sending, is_finishing;

    /* The thread's alone. */
    struct collector *collector;
    bool is_failing;
    int64_t quiet_until_ms; /* about dropped spans */
};

/* With the lock. False once the deadline has passed. */
static bool await_change(struct exporter *exporter, int64_t deadline_ms)
{
    int64_t left_ms = deadline_ms - clock_now_ms();
    if (left_ms > 0)
        (void)uv_cond_timedwait(&exporter->changed, &exporter->lock, (uint64_t)left_ms * 1000000);
    return left_ms > 0;
}

static struct batch take_batch(struct exporter *exporter)
{
    uv_mutex_lock(&exporter->lock);
    while (!exporter->waiting.count)
        uv_cond_wait(&exporter->changed, &exporter->lock);
    int64_t deadline_ms = clock_now_ms() + GATHER_MS;
    while (!exporter->is_finishing && exporter->waiting.spans.length < FULL_BATCH)
        if (!await_change(exporter, deadline_ms))
            break;

    struct batch batch = exporter->waiting;
    exporter->waiting = (struct batch){0};
    exporter->is_sending = true;
    uv_mutex_unlock(&exporter->lock);
    return batch;
}

/* False if the process is ending, and has no time for pauses. */
static bool pause_for(struct exporter *exporter, int64_t pause_ms)
{
    int64_t deadline_ms = clock_now_ms() + pause_ms;
    uv_mutex_lock(&exporter->lock);
    bool has_time = !exporter->is_finishing;
    while (!exporter->is_finishing)
        if (!await_change(exporter, deadline_ms))
            break;
    uv_mutex_unlock(&exporter->lock);
    return has_time;
}

static void report_change(struct exporter *exporter, int result, const struct error *err)
{
    const char *url = collector_url(exporter->collector);
    if (result < 0 && !exporter->is_failing)
        log_warning("cannot send spans to %s: %s", url, err->message);
    else if (result == 0 && exporter->is_failing)
        log_info("spans reach %s again", url);
    exporter->is_failing = result < 0;
}

/* Whether the collector took it. */
static bool deliver(struct exporter *exporter, const struct batch *batch)
{
    for (int64_t attempt = 1;; attempt++) {
        struct error err;
        int64_t asked_ms = 0;
        int r = collector_send(exporter->collector, buffer_slice(&batch->spans), &asked_ms, &err);
        report_change(exporter, r, &err);
        if (r != -EAGAIN)
            return r == 0;
        int64_t pause_ms = backoff_delay(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, attempt);
        if (!pause_for(exporter, MAX(pause_ms, asked_ms)))
            return false;
    }
}

static void close_batch(struct exporter *exporter, int64_t lost)
{
    uv_mutex_lock(&exporter->lock);
    int64_t dropped = exporter->dropped + lost;
    bool complains = dropped && clock_now_ms() >= exporter->quiet_until_ms;
    exporter->dropped = complains ? 0 : dropped;
    exporter->is_sending = false;
    uv_cond_broadcast(&exporter->changed);
    uv_mutex_unlock(&exporter->lock);

    if (complains) {
        log_warning("dropped %lld spans that the collector did not take", (long long)dropped);
        exporter->quiet_until_ms = clock_now_ms() + COMPLAINT_PAUSE_MS;
    }
}

static void *run(void *arg)
{
    struct exporter *exporter = arg;
    for (;;) {
        struct batch batch = take_batch(exporter);
        bool was_taken = deliver(exporter, &batch);
        buffer_release(&batch.spans);
        close_batch(exporter, was_taken ? 0 : batch.count);
    }
    return NULL;
}

struct exporter *exporter_new(struct collector *collector)
{
    struct exporter *exporter = xcalloc(1, sizeof *exporter);
    exporter->collector = collector;
    if (uv_mutex_init(&exporter->lock) < 0 || uv_cond_init(&exporter->changed) < 0)
        abort(); /* On Linux neither can fail. */
    return exporter;
}

void exporter_add(struct exporter *exporter, struct slice span)
{
    uv_mutex_lock(&exporter->lock);
    struct batch *waiting = &exporter->waiting;
    size_t before = waiting->spans.length;
    if (before + span.length > MOST_WAITING) {
        exporter->dropped++;
    } else {
        otlp_batch_add(&waiting->spans, span);
        waiting->count++;
    }
    if (!exporter->has_thread)
        exporter->has_thread = thread_start(run, exporter) == 0;
    if (!before || (before < FULL_BATCH && waiting->spans.length >= FULL_BATCH))
        uv_cond_broadcast(&exporter->changed);
    uv_mutex_unlock(&exporter->lock);
}

void exporter_finish(struct exporter *exporter)
{
    int64_t deadline_ms = clock_now_ms() + FINISH_MS;
    uv_mutex_lock(&exporter->lock);
    exporter->is_finishing = true;
    uv_cond_broadcast(&exporter->changed);
    while (exporter->waiting.count || exporter->is_sending)
        if (!await_change(exporter, deadline_ms))
            break;
    uv_mutex_unlock(&exporter->lock);
}
